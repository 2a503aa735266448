// The text of a scenario file. README.md gives the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::test {

struct Directive {
  int line = 0;
  // The comments and blank lines above it, and its own lines, as written.
  std::string source;
  std::vector<std::string> words;
  // The indented lines below it.
  std::string body;
  std::string expected;
};

struct Scenario {
  std::string title;
  std::vector<Directive> directives;
};

// The first has no title, and holds what the others begin with.
std::vector<Scenario> ParseScenarios(std::string_view text);
std::string FormatScenarios(const std::vector<Scenario>& scenarios);

// "a,b1..3" is a, b1, b2 and b3.
std::vector<std::string> ExpandNames(const std::string& names);

}  // namespace berth::test
