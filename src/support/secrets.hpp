#pragma once

#include <string>
#include <string_view>

// Removes credentials from text: the values of variables, options and headers whose names mark them
// as secret, the user information and query values of URLs, and tokens with a well-known prefix.
// A reference such as $HF_TOKEN is not a secret. Both functions take linear time.
namespace cuvet {

bool is_secret_variable(std::string_view name);

// Replaces each secret with ***. Call it before truncating or wrapping `text`.
std::string redact_secrets(std::string_view text);

// Replaces each secret in a shell command with a reference to a variable, such as $HF_TOKEN, which
// is quoted so that the shell expands it.
std::string redact_command(std::string_view command);

}  // namespace cuvet
