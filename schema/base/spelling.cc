#include "schema/base/spelling.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <bit>

#include "schema/base/text.h"

namespace berth::schema {
namespace {

bool IsAsciiByte(char c) { return static_cast<unsigned char>(c) < 0x80; }

constexpr std::array<bool, 256> kNeedsNoEscape = [] {
  std::array<bool, 256> plain{};
  for (int c = ' '; c < 0x7f; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

void AppendEscape(unsigned code, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  const size_t special = code < 0x80 ? kSpecial.find(static_cast<char>(code)) : std::string_view::npos;
  if (special == std::string_view::npos) {
    absl::StrAppend(&out, "\\u", absl::Hex(code, absl::kZeroPad4));
  } else {
    out += '\\';
    out += kLetters[special];
  }
}

// `bytes` has no ASCII. Terminals obey C1 controls, and YAML forbids or folds those and a few more.
void AppendMultibyte(std::string_view bytes, std::string& out) {
  const std::string valid = ValidUtf8(bytes);
  std::string_view run = valid;
  while (!run.empty()) {
    const auto lead = static_cast<unsigned char>(run[0]);
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    unsigned code = lead & (0x7f >> length);
    for (size_t i = 1; i < length; ++i) code = code << 6 | (run[i] & 0x3f);
    if (code < 0xa0 || code == 0x2028 || code == 0x2029 || code == 0xfeff || code == 0xfffe || code == 0xffff) {
      AppendEscape(code, out);
    } else {
      out.append(run.substr(0, length));
    }
    run.remove_prefix(length);
  }
}

uint32_t LettersIn(std::string_view word) {
  uint32_t letters = 0;
  for (const char c : word) letters |= uint32_t{1} << (c & 31);
  return letters;
}

size_t SlipsAllowedIn(size_t length) { return length <= 5 ? 1 : length < 16 ? 2 : length < 30 ? 3 : 7; }

}  // namespace

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    size_t length = 0;
    while (length < text.size() && kNeedsNoEscape[static_cast<unsigned char>(text[length])]) ++length;
    out.append(text.data(), length);
    text.remove_prefix(length);
    if (text.empty()) break;
    length = std::ranges::find_if(text, IsAsciiByte) - text.begin();
    if (length == 0) {
      AppendEscape(text[length++], out);
    } else {
      AppendMultibyte(text.substr(0, length), out);
    }
    text.remove_prefix(length);
  }
  out += '"';
}

std::string Quote(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 80);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  std::string quoted;
  AppendQuoted(text.substr(0, length), quoted);
  return length < text.size() ? quoted + "..." : quoted;
}

// A slip is one step of edit distance: a letter added, dropped or changed, or two neighbours swapped.
bool LooksLike(std::string_view word, std::string_view correct) {
  constexpr size_t kLongest = 63;
  const size_t allowed = SlipsAllowedIn(std::min(word.size(), correct.size()));
  if (correct.size() > kLongest || word.size() > correct.size() + allowed || correct.size() > word.size() + allowed) {
    return false;
  }
  // A slip changes the set of letters in a word by at most two. That cheap test rules out nearly every pair, so the
  // distance is seldom computed.
  if (static_cast<size_t>(std::popcount(LettersIn(word) ^ LettersIn(correct))) > 2 * allowed) return false;
  const auto same = [&](size_t i, size_t j) { return absl::ascii_tolower(word[i]) == absl::ascii_tolower(correct[j]); };
  std::array<std::array<uint8_t, kLongest + 1>, 3> rows{};
  for (size_t j = 0; j <= correct.size(); ++j) rows[0][j] = j;
  for (size_t i = 1; i <= word.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i + 2) % 3];
    size_t best = row[0] = i;
    for (size_t j = 1; j <= correct.size(); ++j) {
      int slips = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i - 1, j - 1) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1)) {
        slips = std::min(slips, rows[(i + 1) % 3][j - 2] + 1);
      }
      row[j] = slips;
      best = std::min<size_t>(best, slips);
    }
    if (best > allowed) return false;
  }
  return rows[word.size() % 3][correct.size()] <= allowed;
}

bool IsOneOf(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
      return word.find(' ') == std::string_view::npos;
    }
  }
  return false;
}

std::string Suggestion(std::string_view word, std::string_view words) {
  for (absl::string_view candidate : absl::StrSplit(ToAbsl(words), ' ', absl::SkipEmpty())) {
    if (LooksLike(word, ToStd(candidate))) return Cat("; did you mean ", candidate, "?");
  }
  return {};
}

}  // namespace berth::schema
