#include <gtest/gtest.h>

#include "facts/parse_error.hpp"
#include "recipes/recipe.hpp"
#include "shell/lexer.hpp"
#include "tests/support/memory_tree.hpp"

namespace cuvet {
namespace {

class RecipeSourceRange : public testing::Test {
 protected:
  void add_file(const std::string& name, const std::string& text) {
    tree_.add("/project/" + name, text);
  }

  void parse_file(const std::string& name, const std::string& text) {
    add_file(name, text);
    target_ =
        read_recipe(tree_, "/project/" + name, CatalogueView(make_builtin_catalogue())).value();
  }

  // Returns the text in the range of `origin`, or "FILE:LINE" if the range has no columns.
  [[nodiscard]] std::string get_source_text(const Evidence& origin) const {
    const SourceRange& range = origin.location.range;
    if (range.begin.column == 0) return to_string(origin.location);
    const std::string text =
        tree_.read_prefix("/project/" + origin.location.name, SIZE_MAX).value();
    const auto get_offset = [&](SourcePosition position) {
      size_t offset = 0;
      for (uint64_t line = 1; line < position.line; ++line) offset = text.find('\n', offset) + 1;
      return offset + position.column - 1;
    };
    return text.substr(get_offset(range.begin), get_offset(range.end) - get_offset(range.begin));
  }

  [[nodiscard]] Strings list_request_texts() const {
    Strings texts;
    for (const PackageRequest& request : get_recipe().package_requests) {
      texts.push_back(get_source_text(request.origin));
    }
    return texts;
  }

  [[nodiscard]] std::string get_image_text() const {
    return get_source_text(get_recipe().image.value().origin);
  }

  [[nodiscard]] std::string get_variable_text(const std::string& name) const {
    return get_source_text(get_recipe().variable_origins.at(name));
  }

  [[nodiscard]] const Recipe& get_recipe() const { return target_.recipe.value(); }
  [[nodiscard]] const std::vector<Unchecked>& get_unchecked() const { return target_.unchecked; }

 private:
  MemoryTree tree_{};
  Target target_;
};

TEST_F(RecipeSourceRange, CoversShellWords) {
  parse_file("install.sh", R"(export NAME="é b" SPEC=triton==3.1.0
echo é; pip install 'torch==2.5.1'\
    xform\
ers $SPEC
)");
  EXPECT_EQ(list_request_texts(), (Strings{"'torch==2.5.1'", "xform\\\ners", "$SPEC"}));
  EXPECT_EQ(get_variable_text("NAME"), "NAME=\"é b\"");
}

TEST_F(RecipeSourceRange, OmitsColumnsOfSynthesizedScripts) {
  parse_file("install.sh", "sh -c 'pip install torch'\neval pip install triton\n");
  EXPECT_EQ(list_request_texts(), (Strings{"install.sh:1", "install.sh:2"}));
}

TEST_F(RecipeSourceRange, OmitsColumnsOfFunctionFromAnotherFile) {
  add_file("library.sh", "first() { pip install torch; }\n");
  parse_file("install.sh", ". ./library.sh\nsecond() { pip install triton; }\nfirst; second\n");
  EXPECT_EQ(list_request_texts(), (Strings{"install.sh:1", "triton"}));
}

TEST_F(RecipeSourceRange, CoversBatchScript) {
  parse_file("job.sbatch", "#SBATCH --gpus=1 # one\nsrun --container-image=ubuntu:24.04 true\n");
  EXPECT_EQ(get_source_text(get_recipe().job.value().gpu_request_origin), "#SBATCH --gpus=1");
  EXPECT_EQ(get_image_text(), "ubuntu:24.04");
}

TEST_F(RecipeSourceRange, CoversRequirementLines) {
  parse_file("requirements.txt",
             "# é\n  torch==2.5.1  # pin\n\ntriton==3.1.0 \\\n  --hash=sha256:0\nxformers");
  EXPECT_EQ(list_request_texts(),
            (Strings{"torch==2.5.1", "triton==3.1.0 \\\n  --hash=sha256:0", "xformers"}));
}

TEST_F(RecipeSourceRange, CoversCondaExport) {
  parse_file("requirements.txt", "# export\n\npytorch=2.5.1=py312_0\n");
  EXPECT_EQ(list_request_texts(), Strings{"pytorch=2.5.1=py312_0"});
}

TEST_F(RecipeSourceRange, CoversDockerfileWords) {
  parse_file("Dockerfile", R"(  FROM --platform=$TARGETPLATFORM python:3.12 AS base
ENV FIRST=é SECOND="a \
  b" \
  THIRD=3
ENV LEGACY a b
RUN --mount=type=cache,target=/cache pip install torch==2.5.1 \
# comment

    triton==3.1.0
RUN ["pip","install", "xformers"]
RUN <<EOF
  pip install torchvision
EOF
COPY <<EOF /requirements.txt
 torchaudio
EOF
RUN pip install -r /requirements.txt
)");
  EXPECT_EQ(get_image_text(), "python:3.12");
  EXPECT_EQ(get_variable_text("SECOND"), "SECOND=\"a \\\n  b\"");
  EXPECT_EQ(get_variable_text("THIRD"), "Dockerfile:2");
  EXPECT_EQ(get_variable_text("LEGACY"), "LEGACY a b");
  EXPECT_EQ(list_request_texts(), (Strings{"torch==2.5.1", "triton==3.1.0", "\"xformers\"",
                                           "torchvision", "torchaudio"}));
}

TEST_F(RecipeSourceRange, CoversApptainerDefinition) {
  parse_file("image.def", R"(Bootstrap: docker
From: python:3.12 # base
%arguments
  VERSION=3.1.0
%post
  pip install torch==2.5.1
%post
  pip install triton=={{ VERSION }}
%environment
  export NAME=1
)");
  EXPECT_EQ(get_image_text(), "python:3.12");
  EXPECT_EQ(get_variable_text("NAME"), "NAME=1");
  EXPECT_EQ(list_request_texts(), (Strings{"torch==2.5.1", "image.def:8"}));
}

TEST_F(RecipeSourceRange, CoversYamlScalars) {
  parse_file("environment.yml", R"(name: é
dependencies:
  - pytorch=2.5.1  # pin
  - pip: [é, "triton==3.1.0", &anchor xformers]
variables:
  NAME: 'a b'
)");
  EXPECT_EQ(list_request_texts(),
            (Strings{"pytorch=2.5.1", "\"triton==3.1.0\"", "environment.yml:4"}));
  EXPECT_EQ(get_variable_text("NAME"), "NAME: 'a b'");
}

TEST_F(RecipeSourceRange, CoversTomlValues) {
  parse_file("pyproject.toml", R"([project]
dependencies = ["é€", "torch==2.5.1",
  'triton']
[tool.poetry.dependencies]
torchvision = { version = "0.20.1" }
xformers = "^0.0.28")");
  EXPECT_EQ(list_request_texts(),
            (Strings{"\"torch==2.5.1\"", "'triton'", "{ version = \"0.20.1\" }", "\"^0.0.28\""}));
}

TEST_F(RecipeSourceRange, CoversLockedPackageName) {
  parse_file("uv.lock",
             "[[package]]\nname = \"six\"\n\n[[package]]\nname = \"torch\"\nversion = \"2.5.1\"\n");
  EXPECT_EQ(list_request_texts(), Strings{"\"torch\""});
}

TEST_F(RecipeSourceRange, CoversSetupScript) {
  add_file("setup.py", "setup(install_requires=[  # pins\n  'torch==2.5.1', \"triton\"])\n");
  parse_file("install.sh", "pip install .\n");
  EXPECT_EQ(list_request_texts(), (Strings{"'torch==2.5.1'", "\"triton\""}));
}

TEST_F(RecipeSourceRange, CoversPoetryDependencyInHereDocument) {
  parse_file("install.sh", R"(cd /project
cat > pyproject.toml <<EOF
 [tool.poetry.dependencies]
 torch = "2.5.1"
EOF
poetry install
)");
  ASSERT_EQ(list_request_texts(), Strings{"\"2.5.1\""});
  EXPECT_EQ(get_recipe().package_requests[0].origin.location.range.begin.line, 4U);
}

TEST_F(RecipeSourceRange, ReportsInstructionWithTooManyWords) {
  const std::string prefix = "FROM python:3.12\nENV " + join(Strings(4095, "A=1"), " ");
  parse_file("Dockerfile", prefix + " LAST=1\n");
  EXPECT_EQ(get_variable_text("LAST"), "LAST=1");
  parse_file("Dockerfile", prefix + " B=1 LAST=1\n");
  EXPECT_TRUE(contains(get_unchecked(),
                       Unchecked{"Dockerfile:2", "instruction word count exceeds 4096", true}));
}

TEST(ShellParseError, HasPositionAndReason) {
  try {
    split_script("true\necho 'text", {1, 1});
    FAIL() << "expected a ParseError";
  } catch (const ParseError& error) {
    EXPECT_EQ(error.position, (SourcePosition{2, 6}));
    EXPECT_EQ(error.reason, "unterminated quote");
    EXPECT_STREQ(error.what(), "line 2: unterminated quote");
  }
}

}  // namespace
}  // namespace cuvet
