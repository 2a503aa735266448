// Helps messages to name what the user wrote, and what they probably meant.
#pragma once

#include <string>
#include <string_view>

namespace berth::schema {

// Appends a quoted string that is valid JSON and YAML and safe on a terminal, whatever bytes `text` holds.
void AppendQuoted(std::string_view text, std::string& out);

// The same, shortened for a message.
std::string Quote(std::string_view text);

// Whether `word` is `correct` in another case, or with a slip or two.
bool LooksLike(std::string_view word, std::string_view correct);

// Lists of words are separated by single spaces.
bool IsOneOf(std::string_view word, std::string_view words);

// "; did you mean X?" for the first of `words` that `word` looks like; else empty.
std::string Suggestion(std::string_view word, std::string_view words);

}  // namespace berth::schema
