#include "tools/cli/terminal.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::cli {
namespace {

constexpr std::chrono::milliseconds kProgressDelay{300};
constexpr std::chrono::milliseconds kProgressInterval{100};
constexpr size_t kColumnGap = 3;

struct ControlCharacter {
  unsigned code = 0;
  // In bytes; 0 if the text begins with an ordinary character.
  size_t size = 0;
};

ControlCharacter LeadingControl(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return {byte(0), 1};
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) < 0xa0) return {byte(1), 2};
  if (byte(0) != 0xe2 || (byte(1) & 0xfe) != 0x80 || (byte(2) & 0xc0) != 0x80) return {};
  const unsigned code = 0x2000 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f);
  const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return {code, breaks_or_reorders ? 3U : 0U};
}

// The escapes are JSON's, so a JSON document keeps its meaning.
std::string EscapeControls(std::string_view text, bool keep_newlines) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const ControlCharacter control = LeadingControl(text);
    if (control.size == 0 || (keep_newlines && control.code == '\n')) {
      escaped += text.front();
      text.remove_prefix(1);
    } else {
      escaped += control.code == '\n' ? "\\n" : absl::StrFormat("\\u%04x", control.code);
      text.remove_prefix(control.size);
    }
  }
  return escaped;
}

size_t CharacterCount(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void WriteTo(FILE* stream, std::string_view text) { std::fwrite(text.data(), 1, text.size(), stream); }

}  // namespace

std::string Printable(std::string_view text) { return EscapeControls(text, false); }

void PrintVerbatim(std::string_view text) { WriteTo(stdout, text); }

void PrintLine(std::string_view line) { PrintVerbatim(Printable(line) + '\n'); }

void Note(std::string_view line) {
  // Keeps the order when both streams go to one place.
  std::fflush(stdout);
  WriteTo(stderr, Printable(line) + '\n');
}

void PrintDocument(const schema::Json& document, Output output, int indent) {
  std::string text = EscapeControls(output == Output::kYaml ? document.ToYaml() : document.ToJson(indent), true);
  if (!text.ends_with('\n')) text += '\n';
  PrintVerbatim(text);
}

absl::Status FlushOutput() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno == 0 ? EIO : errno, "cannot write to standard output");
}

void ArrayPrinter::Add(schema::Json item) {
  const bool first = std::exchange(empty_, false);
  if (output_ == Output::kYaml) {
    schema::Json sequence;
    sequence.Append(std::move(item));
    if (first && depth_ > 0) PrintVerbatim("\n");
    PrintDocument(sequence, output_);
    return;
  }
  const std::string newline = '\n' + std::string(2 * (depth_ + 1), ' ');
  PrintVerbatim(first ? "[" : ",");
  PrintVerbatim(newline);
  PrintVerbatim(absl::StrReplaceAll(EscapeControls(item.ToJson(2), true), {{"\n", newline}}));
}

void ArrayPrinter::Finish() {
  if (empty_) {
    PrintVerbatim(output_ == Output::kYaml && depth_ > 0 ? " []\n" : "[]\n");
  } else if (output_ != Output::kYaml) {
    PrintVerbatim(Cat("\n", std::string(2 * depth_, ' '), "]\n"));
  }
}

void Table::Add(Row row) {
  for (std::string& cell : row) cell = Printable(cell);
  rows_.push_back(std::move(row));
}

void Table::Print(std::string_view margin) const {
  std::vector<size_t> widths;
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], CharacterCount(row[i]));
  }
  for (const Row& row : rows_) {
    std::string line(margin);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths[i] - CharacterCount(row[i]) + kColumnGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    PrintVerbatim(line + '\n');
  }
}

ProgressLine::ProgressLine()
    : next_(isatty(STDERR_FILENO) != 0 ? std::chrono::steady_clock::now() + kProgressDelay
                                       : std::chrono::steady_clock::time_point::max()) {}

void ProgressLine::Clear() {
  if (std::exchange(shown_, false)) WriteTo(stderr, "\r\x1b[K");
}

void ProgressLine::Show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kProgressInterval;
  shown_ = true;
  WriteTo(stderr, Cat("\r", Printable(text), "\x1b[K"));
}

}  // namespace berth::cli
