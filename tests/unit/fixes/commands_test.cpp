#include "fixes/commands.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

TEST(FormatCommands, SyntaxSelectsShellOrDockerfileLines) {
  const ActionList actions{SetBaseImage{"base:1"}, SetVariable{"FLAGS", "-a -b"},
                           InstallPackages{.requirements = {"a<2"}}};
  EXPECT_EQ(format_commands(actions),
            (Strings{"docker://base:1", "export FLAGS='-a -b'", "pip install 'a<2'"}));
  EXPECT_EQ(format_commands(actions, CommandSyntax::dockerfile),
            (Strings{"FROM base:1", "ENV FLAGS='-a -b'", "RUN pip install 'a<2'"}));
}

TEST(FormatCommands, EachInstallerNamesTheIndexInItsOwnWay) {
  const auto format_install = [](Installer installer) {
    return format_commands({InstallPackages{
        .installer = installer,
        .requirements = {"a==1"},
        .index = IndexOption{.url = "https://index.example/a", .name = "custom"}}});
  };
  EXPECT_EQ(format_install(Installer::pip),
            Strings{"pip install a==1 --index-url https://index.example/a"});
  EXPECT_EQ(format_install(Installer::uv),
            Strings{"uv add a==1 --index custom=https://index.example/a"});
  EXPECT_EQ(format_install(Installer::poetry),
            (Strings{"poetry source add --priority=explicit custom https://index.example/a",
                     "poetry add --source custom a==1"}));
}

TEST(FormatCommands, DirectoryWithShellSyntaxIsQuoted) {
  EXPECT_EQ(format_commands({PrependPath{"PATH", {"/a $(b)"}}}),
            Strings{R"(export PATH='/a $(b)'":$PATH")"});
}

// A value may be the user's own text, such as a literal entry of a search path.
TEST(FormatCommands, OnlyTheHomePrefixIsExpanded) {
  EXPECT_EQ(format_commands({SetVariable{"A", "$HOME/lib"}}), Strings{R"(export A="$HOME/lib")"});
  EXPECT_EQ(format_commands({SetVariable{"A", "$HOME/$(b)"}}), Strings{"export A='$HOME/$(b)'"});
  EXPECT_EQ(format_commands({PrependPath{"PATH", {"$HOME/`b`"}}}),
            Strings{R"(export PATH='$HOME/`b`'":$PATH")"});
}

TEST(CanVerify, RequiresEveryActionToApplyToTheFacts) {
  EXPECT_TRUE(can_verify({.actions = {UnsetVariable{"A"}, SetVariable{"B", "1"}}}));
  EXPECT_FALSE(can_verify({.actions = {RunCommand{"true"}, SetVariable{"B", "1"}}}));
  EXPECT_FALSE(can_verify({.actions = {UnsetVariable{"A"}}, .skips_verification = true}));
  EXPECT_FALSE(can_verify({}));
}

}  // namespace
}  // namespace cuvet
