// Makes a test of each scenario in this folder's .txt files. With --rewrite, what happened becomes what is expected.
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/scenarios/host/host.h"
#include "tests/scenarios/host/looking.h"

namespace berth::test {
namespace {

struct File {
  std::filesystem::path path;
  std::vector<Scenario> scenarios;
};

std::string WithoutRepeats(const std::string& output) { return absl::StrReplaceAll(output, {{" (repeat)", ""}}); }

class ScenarioTest : public testing::Test {
 public:
  ScenarioTest(File& file, Scenario& scenario, bool rewrite) : file_(file), scenario_(scenario), rewrite_(rewrite) {}

  void TestBody() override {
    for (Scenario* part : {&file_.scenarios.front(), &scenario_}) {
      for (Directive& directive : part->directives) {
        const testing::ScopedTrace trace(file_.path.c_str(), directive.line, directive.words.front());
        ASSERT_NO_THROW(Play(directive));
        if (HasFailure()) return;
      }
    }
    EXPECT_EQ(ShowEverything(crashing_.scheduler()), ShowEverything(steady_.scheduler()));
    EXPECT_EQ(Must(steady_.scheduler().Check()), std::vector<std::string>());
    EXPECT_EQ(Must(crashing_.scheduler().Check()), std::vector<std::string>());
    EXPECT_TRUE(expects_something_) << "the scenario expects nothing";
  }

 private:
  void Play(Directive& directive) {
    const std::string output = steady_.Do(directive);
    if (rewrite_) directive.expected = output;
    expects_something_ |= !directive.expected.empty();
    ASSERT_EQ(output, directive.expected);
    ASSERT_EQ(WithoutRepeats(crashing_.Do(directive)), WithoutRepeats(output)) << "with a crash after each directive";
    // What is kept of the time is what the last commit saw, so a crash just after a jump is not the same story.
    if (directive.words.front() != "jump") crashing_.CrashUnseen();
  }

  File& file_;
  Scenario& scenario_;
  bool rewrite_;
  bool expects_something_ = false;
  Host steady_;
  Host crashing_;
};

void Register(File& file, bool rewrite) {
  for (Scenario& scenario : std::span(file.scenarios).subspan(1)) {
    std::string name = scenario.title;
    for (char& c : name) c = std::isalnum(c) != 0 ? c : '_';
    const int line = scenario.directives.empty() ? 0 : scenario.directives.front().line;
    testing::RegisterTest(file.path.stem().c_str(), name.c_str(), nullptr, nullptr, file.path.c_str(), line,
                          [&, rewrite]() -> testing::Test* { return new ScenarioTest(file, scenario, rewrite); });
  }
}

int Main(bool rewrite) {
  std::map<std::filesystem::path, File> files;
  for (const auto& entry : std::filesystem::directory_iterator(BERTH_TESTS_DIR "/scenarios")) {
    if (entry.path().extension() != ".txt" || entry.path().filename() == "CMakeLists.txt") continue;
    std::ostringstream text;
    text << std::ifstream(entry.path()).rdbuf();
    files[entry.path()] = {entry.path(), ParseScenarios(text.str())};
  }
  for (auto& [path, file] : files) Register(file, rewrite);
  const int result = RUN_ALL_TESTS();
  for (const auto& [path, file] : files) {
    if (rewrite) std::ofstream(path) << FormatScenarios(file.scenarios);
  }
  return result;
}

}  // namespace
}  // namespace berth::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return berth::test::Main(argc > 1 && std::string_view(argv[1]) == "--rewrite");
}
