#include <berth/objects.h>
#include <berth/scheduler.h>

#include <iostream>

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

int main(int argc, char** argv) {
  // Only installation makes the store. Later, a missing one may be on a disk that did not mount.
  const bool init = argc == 2 && std::string_view(argv[1]) == "--init";
  berth::Options options;
  options.directory = "state";
  options.mode = init ? berth::OpenMode::kCreateIfMissing : berth::OpenMode::kMustExist;
  auto opened = berth::Scheduler::Open(options);
  if (!opened.ok()) return Fail(opened.status());
  berth::Scheduler& scheduler = **opened;

  const berth::Node node{.metadata = {.name = "n1"}, .allocatable = {{"cpu", "4"}, {"pods", "110"}}};
  const berth::Pod pod{.metadata = {.name = "web"}, .spec = {.containers = {{.name = "web", .image = "nginx"}}}};
  if (auto status = scheduler.Apply(ToJson(node) + ToJson(pod)); !status.ok()) return Fail(status);

  auto step = scheduler.Step();
  if (!step.ok()) return Fail(step.status());
  for (const berth::Effect& effect : step->effects) {
    std::cout << ToJson(effect) << "\nPress Enter to settle it, or kill me.\n";
    std::cin.get();
    if (auto done = scheduler.Settle(effect.id, berth::Outcome::kDone); !done.ok()) return Fail(done.status());
  }
}
