// Runs the simulation for a range of seeds. docs/durability.md says what it checks.
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <iostream>

#include "tests/crash/simulation/host.h"

namespace berth::test {
namespace {

constexpr const char* kUsage =
    "usage: simulate [--seed=FIRST] [--runs=N] [--actions=N] [--crash-percent=N] [--faulty-disk] [--trace]\n";

struct Flags {
  RigOptions rig{.seed = 1, .crash_percent = 25};
  int runs = 1;
  int actions = 150;
};

bool ParseFlag(absl::string_view flag, Flags& flags) {
  const auto number = [&](const char* prefix, auto& value) {
    return absl::ConsumePrefix(&flag, prefix) && absl::SimpleAtoi(flag, &value);
  };
  if (flag == "--faulty-disk") {
    flags.rig.medium = Medium::kFaultyDisk;
  } else if (flag == "--trace") {
    flags.rig.trace = &std::cout;
  } else {
    return number("--seed=", flags.rig.seed) || number("--runs=", flags.runs) || number("--actions=", flags.actions) ||
           number("--crash-percent=", flags.rig.crash_percent);
  }
  return true;
}

void Add(const Tally& run, Tally& total) {
  total.calls += run.calls;
  total.decisions += run.decisions;
  total.crashes += run.crashes;
  total.commits_lost += run.commits_lost;
  total.commits_kept += run.commits_kept;
  for (const auto& [kind, count] : run.effects) total.effects[kind] += count;
}

bool RunOne(const Flags& flags, Tally& total) {
  std::unique_ptr<Host> host;
  try {
    host = std::make_unique<Host>(flags.rig);
    host->Act(flags.actions);
    host->ComeToRest();
    Add(host->rig().tally(), total);
    return true;
  } catch (const Violation& violation) {
    if (host != nullptr && flags.rig.trace != nullptr) {
      for (const std::string& line : Answers(host->rig().twin())) std::cout << line << '\n';
    }
    std::cout << "FAILED: " << violation.what() << "\n  replay: simulate --trace --seed=" << flags.rig.seed
              << " --actions=" << flags.actions << " --crash-percent=" << flags.rig.crash_percent
              << (flags.rig.medium == Medium::kFaultyDisk ? " --faulty-disk\n" : "\n");
    return false;
  }
}

int Simulate(Flags flags) {
  Tally total;
  int failures = 0;
  for (int run = 0; run < flags.runs; ++run, ++flags.rig.seed) {
    // First, so that an abort or a hang names its seed too.
    std::cout << "seed " << flags.rig.seed << '\n' << std::flush;
    failures += RunOne(flags, total) ? 0 : 1;
  }
  std::cout << flags.runs << " runs, " << failures << " failed; " << total.calls << " calls, " << total.decisions
            << " single steps; " << total.crashes << " crashes, of which " << total.commits_lost
            << " lost the commit under way and " << total.commits_kept << " kept it\n";
  for (const auto& [kind, count] : total.effects) std::cout << "  " << count << ' ' << kind << '\n';
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace berth::test

int main(int argc, char** argv) {
  berth::test::Flags flags;
  for (int i = 1; i < argc; ++i) {
    if (berth::test::ParseFlag(argv[i], flags)) continue;
    std::cerr << berth::test::kUsage;
    return 2;
  }
  return berth::test::Simulate(flags);
}
