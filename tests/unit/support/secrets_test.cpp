#include "support/secrets.hpp"

#include <gtest/gtest.h>

#include "tests/support/seeded_random.hpp"

namespace cuvet {
namespace {

TEST(Secrets, AreRedacted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"AWS_SECRET_ACCESS_KEY=a/b+c= next", "AWS_SECRET_ACCESS_KEY=*** next"},
      {"A=1,HF_TOKEN=a,b,B=2", "A=1,HF_TOKEN=***,B=2"},
      {"os.environ['HF_TOKEN'] = 'a b'", "os.environ['HF_TOKEN'] = '***'"},
      {R"({"apiKey": "a", "size": 1})", R"({"apiKey": "***", "size": 1})"},
      {"{'Authorization': 'Basic YQ=='}", "{'Authorization': 'Basic ***'}"},
      {"Cookie: a=1; b=2", "Cookie: ***"},
      {"['serve', '--api-key', 'a']", "['serve', '--api-key', '***']"},
      {"['wandb', 'login', 'a']", "['wandb', 'login', '***']"},
      {"auth=('ann', 'a') {b'x-api-key': b'a'}", "auth=(***) {b'x-api-key': b'***'}"},
      {R"(PASSWORD=a\ b PASSWORD='$a!')", "PASSWORD=*** PASSWORD='***'"},
      {"ENV HF_TOKEN a", "ENV HF_TOKEN ***"},
      {"docker login -u ann -p a", "docker login -u ann -p ***"},
      {"https://a:b@one/,https://c:d@two/", "https://***@one/,https://***@two/"},
      {"https://host/a?x=1&y=2 next", "https://host/a?x=***&y=*** next"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(redact_secrets(text), expected);
}

TEST(Secrets, OtherTextIsUnchanged) {
  for (const char* text :
       {"max_tokens=512 pad_token_id=0", "KeyError: 'label'", "HF_TOKEN=$HF_TOKEN PWD=/work",
        "--token-file /run/token", "docker run -u 1000:1000 -p 80:80",
        "hf_hub_download_with_retries", "docker://ubuntu:22.04@sha256:00ff",
        "git+ssh://git@example.com/a.git@main", "http://localhost:8080/a@b", "missing key: weight",
        "--eos_token '</s>' --metric_key acc --use_auth_token True --no-auth a",
        "invalid token: foo", "if token == end"}) {
    EXPECT_EQ(redact_secrets(text), text);
  }
}

TEST(Secrets, AreRedactedAfterAnyPrefix) {
  const std::vector<std::string> fragments{"a",  " ", "=",  ":", "://", "@",   "?",
                                           "-u", "/", "\n", "$", "&",   "key", ","};
  SeededRandom random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t count = random.next_below(10); count > 0; --count) text += random.choose(fragments);
    text += " run HF_TOKEN=hunter2";
    EXPECT_FALSE(redact_secrets(text).contains("hunter2")) << text;
    EXPECT_FALSE(redact_command(text).contains("hunter2")) << text;
  }
}

}  // namespace
}  // namespace cuvet
