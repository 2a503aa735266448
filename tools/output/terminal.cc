#include "tools/output/terminal.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <simdjson.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <span>
#include <utility>

#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::cli {
namespace {

constexpr std::chrono::milliseconds kProgressDelay{300};
constexpr std::chrono::milliseconds kProgressInterval{100};
constexpr size_t kColumnGap = 3;

constexpr unsigned kReplacementCharacter = 0xfffd;

struct Character {
  unsigned code = kReplacementCharacter;
  size_t bytes = 1;
  bool valid = false;
};

Character LeadingCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const size_t bytes = std::countl_one(lead);
  if (bytes > text.size() || !simdjson::validate_utf8(text.data(), bytes)) return {};
  unsigned code = lead & (0x7fU >> bytes);
  for (size_t i = 1; i < bytes; ++i) code = code << 6 | (text[i] & 0x3f);
  return {code, bytes, true};
}

// The C0 and C1 controls, the line and paragraph separators, and the bidirectional overrides and isolates.
bool IsControl(unsigned code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The escapes are JSON's, so a JSON document keeps its meaning.
std::string EscapeControls(std::string_view text, bool keep_newlines) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const Character next = LeadingCharacter(text);
    if (next.code == '\n') {
      escaped += keep_newlines ? "\n" : "\\n";
    } else if (!next.valid || IsControl(next.code)) {
      escaped += absl::StrFormat("\\u%04x", next.code);
    } else if (next.bytes == 1) {
      escaped += text.front();
    } else {
      escaped += text.substr(0, next.bytes);
    }
    text.remove_prefix(next.bytes);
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

void NoteError(std::string_view message) {
  static std::mutex mutex;
  static std::string last;
  const std::lock_guard lock(mutex);
  if (std::exchange(last, message) != message) Note(Cat("error: ", message));
}

void PrintDocument(const schema::Json& document, Output output, int indent) {
  std::string text = EscapeControls(output == Output::kYaml ? document.ToYaml() : document.ToJson(indent), true);
  if (!text.ends_with('\n')) text += '\n';
  PrintVerbatim(text);
}

void PrintStreamItem(const schema::Json& item, Output output) {
  if (output == Output::kYaml) PrintVerbatim("---\n");
  PrintDocument(item, output, 0);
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
  PrintPage(widths, margin);
}

void Table::PrintPage(std::vector<size_t>& widths, std::string_view margin) const {
  const size_t skipped = widths.empty() || rows_.empty() ? 0 : 1;
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], CharacterCount(row[i]));
  }
  for (const Row& row : std::span(rows_).subspan(skipped)) {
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
