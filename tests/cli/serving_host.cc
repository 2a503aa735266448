// A host that serves operators until its standard input ends. It prints each effect, and settles it unless it is to
// hold them open. With `plugin`, a plugin of its own keeps pods off the node "flat".

#include <cstdio>
#include <cstdlib>

#include "berth/scheduler.h"

namespace {

struct Battery : berth::Plugin {
  struct Attempt : berth::PluginAttempt {
    berth::Verdict Filter(const berth::NodeView& node) override {
      return node.name() == "flat" ? berth::Verdict::Unresolvable("its battery is flat") : berth::Verdict::Ok();
    }
  };

  std::string name() const override { return "Battery"; }
  std::unique_ptr<berth::PluginAttempt> Begin(const berth::PodView&, const berth::ClusterView&) override {
    return std::make_unique<Attempt>();
  }
};

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::_Exit(1);
}

void Say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) Check(absl::InvalidArgumentError("usage: serving_host DIRECTORY settle|hold|plugin|exit"));
  const std::string_view manner = argv[2];
  berth::Options options{
      .directory = argv[1], .mode = berth::OpenMode::kCreateIfMissing, .host = "orchestrator", .serve_operators = true};
  if (manner == "plugin") options.plugins.push_back(std::make_shared<Battery>());
  const auto scheduler = berth::Scheduler::Open(options);
  Check(scheduler.status());
  Say("{}");
  Check((*scheduler)->Start([&](const absl::StatusOr<std::vector<berth::Effect>>& effects) {
    Check(effects.status());
    for (const berth::Effect& effect : *effects) {
      if (manner != "hold") Check((*scheduler)->Settle(effect.id, berth::Outcome::kDone).status());
      Say(ToJson(effect));
    }
  }));
  while (std::getchar() != EOF) {
  }
  // Without closing.
  if (manner == "exit") std::exit(0);
  return 0;
}
