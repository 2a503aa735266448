// All output goes through here, so that escape sequences in a name, label or reason never reach the terminal.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace berth::schema {
class Json;
}

namespace berth::cli {

enum class Output { kTable, kWide, kJson, kYaml };

// With control characters and those that reorder text spelt as \u001b, and each byte that is not UTF-8 as \ufffd.
std::string Printable(std::string_view text);

// One line of results, to standard output.
void PrintLine(std::string_view line = {});
// One line for the person, to standard error.
void Note(std::string_view line);
// The same after "error: ". The library logs a failed write and also returns it, so a repeat is not printed.
void NoteError(std::string_view message);
// As YAML if `output` asks for it; otherwise as JSON, which is on one line if `indent` is 0.
void PrintDocument(const schema::Json& document, Output output, int indent = 2);
// One of several documents: a line of JSON, or YAML after a separator.
void PrintStreamItem(const schema::Json& item, Output output);
// Text that is safe as it is.
void PrintVerbatim(std::string_view text);
// Fails if any result could not be written.
absl::Status FlushOutput();

// Prints a JSON or YAML array item by item, so that a long one is never whole in memory.
class ArrayPrinter {
 public:
  // `depth` is 1 for an array that is a member of the top object.
  explicit ArrayPrinter(Output output, int depth = 0) : output_(output), depth_(depth) {}

  void Add(schema::Json item);
  void Finish();

 private:
  Output output_;
  int depth_;
  bool empty_ = true;
};

class Table {
 public:
  using Row = std::vector<std::string>;

  Table() = default;
  explicit Table(Row heading) { Add(std::move(heading)); }

  void Add(Row row);
  void Print(std::string_view margin = {}) const;
  // For a table that is printed a page at a time. `widths` starts empty and is passed from page to page: only the first
  // page prints its heading, and a column never gets narrower.
  void PrintPage(std::vector<size_t>& widths, std::string_view margin = {}) const;

 private:
  std::vector<Row> rows_;
};

// A line that is rewritten while work goes on. Shows only on a terminal, and only once the work has proved long.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  void Show(std::string_view text);
  void Clear();

 private:
  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace berth::cli
