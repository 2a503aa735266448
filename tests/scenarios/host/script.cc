#include "tests/scenarios/host/script.h"

#include <absl/strings/str_split.h>

#include <utility>

#include "schema/base/text.h"

namespace berth::test {
namespace {

// Spaces within braces do not end a word.
std::vector<std::string> SplitWords(const std::string& line) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (const char c : line) {
    depth += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
    if (c == ' ' && depth == 0) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

}  // namespace

std::vector<Scenario> ParseScenarios(std::string_view text) {
  const std::vector<std::string> lines = absl::StrSplit(ToAbsl(text), '\n');
  std::vector<Scenario> scenarios(1);
  std::string above;
  bool expecting = false;
  int number = 0;
  for (const std::string& line : lines) {
    std::vector<Directive>& directives = scenarios.back().directives;
    ++number;
    expecting &= !line.empty();
    if (expecting) {
      directives.back().expected += line + "\n";
    } else if (line.empty() || line.starts_with('#')) {
      above += line + "\n";
    } else if (line.starts_with("== ")) {
      scenarios.push_back({line.substr(3)});
      above += line + "\n";
    } else if (line == "----" && !directives.empty()) {
      expecting = true;
    } else if (line.starts_with("  ") && !directives.empty()) {
      directives.back().source += line + "\n";
      directives.back().body += line.substr(2) + "\n";
    } else {
      directives.push_back({number, std::exchange(above, {}) + line + "\n", SplitWords(line)});
    }
  }
  return scenarios;
}

std::string FormatScenarios(const std::vector<Scenario>& scenarios) {
  std::string text;
  bool after_output = false;
  for (const Scenario& scenario : scenarios) {
    for (const Directive& directive : scenario.directives) {
      if (after_output && !directive.source.starts_with('\n')) text += '\n';
      text += directive.source;
      after_output = !directive.expected.empty();
      if (after_output) text += "----\n" + directive.expected;
    }
  }
  return text;
}

std::vector<std::string> ExpandNames(const std::string& names) {
  std::vector<std::string> expanded;
  for (const std::string& name : std::vector<std::string>(absl::StrSplit(names, ','))) {
    const size_t dots = name.find("..");
    if (dots == std::string::npos) {
      expanded.push_back(name);
      continue;
    }
    const size_t digits = name.find_last_not_of("0123456789", dots - 1) + 1;
    const int last = std::stoi(name.substr(dots + 2));
    for (int i = std::stoi(name.substr(digits)); i <= last; ++i) expanded.push_back(Cat(name.substr(0, digits), i));
  }
  return expanded;
}

}  // namespace berth::test
