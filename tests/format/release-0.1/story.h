// How the store in this folder is finished. Release 0.1.0 ran this too, so it may use only that release's interface.
#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include "berth/scheduler.h"
#include "tests/crash/simulation/basics.h"

namespace berth::test {

inline std::string TextOf(const std::string& path) {
  std::ostringstream text;
  Require(static_cast<bool>(text << std::ifstream(path).rdbuf()), "cannot read ", path);
  return text.str();
}

// Its clock stands still, at 2025-01-01.
inline Options ReleasedOptions(std::string directory, OpenMode mode = OpenMode::kMustExist) {
  return {.directory = std::move(directory), .mode = mode, .clock = [] {
            return Time{std::chrono::system_clock::from_time_t(1735689600)};
          }};
}

inline std::string LineOf(const Effect& effect) {
  std::string line = Cat("effect ", effect.id, ": ", NameOf(effect.type), " ", effect.pod.name, " ", effect.uid, " on ",
                         effect.node, effect.repeat ? " again" : "", effect.sent ? " sent" : "");
  for (const Effect::Volume& match : effect.volumes) line += Cat(" ", match.claim, "=", match.volume);
  return line + "\n";
}

// All that berth has decided, without the messages, whose wording may change.
inline std::string DecisionsOf(const Scheduler& scheduler) {
  std::string text;
  for (const Effect& effect : Must(scheduler.OpenEffects())) text += LineOf(effect);
  for (const PodStatus& pod : Must(scheduler.ListPodStatus())) {
    text += Cat("pod ", pod.pod.name, " ", pod.uid, " ", NameOf(pod.state), " node=", pod.node,
                " nominated=", pod.nominated_node, " priority=", pod.priority, "\n");
  }
  for (const NodeUsage& node : Must(scheduler.ListNodeUsage())) {
    text += Cat("node ", node.name, node.unschedulable ? " cordoned" : "", " cpu=", node.resources.at("cpu").requested,
                "\n");
  }
  for (const Object& object : Must(scheduler.List({}))) {
    if (object.ref.kind == "Pod") continue;
    text += Cat(object.ref.kind, " ", object.ref.name, " ", object.uid);
    const size_t volume = object.json.find("\"volumeName\"");
    if (volume != std::string::npos)
      text += " " + object.json.substr(volume, object.json.find_first_of(",}", volume) - volume);
    text += "\n";
  }
  return text;
}

// Brings what the waiting pods lack, confirms every effect and lets the Job's pods succeed. Returns all that happened.
inline std::string Finish(Scheduler& scheduler, const std::string& folder) {
  std::string text = DecisionsOf(scheduler);
  Must(scheduler.Apply(TextOf(folder + "/5-finish.yaml")));
  for (int round = 1; round <= 4; ++round) {
    text += Cat("round ", round, "\n");
    for (const Effect& effect : Must(scheduler.Step()).effects) {
      text += LineOf(effect);
      Must(scheduler.Settle(effect.id, Outcome::kDone));
    }
    for (const PodStatus& pod : Must(scheduler.ListPodStatus())) {
      if (!pod.pod.name.starts_with("sum-") || pod.state != PodState::kBound) continue;
      Must(scheduler.SetPhase(pod.pod, pod.uid, PodPhase::kSucceeded));
    }
  }
  return text + DecisionsOf(scheduler);
}

}  // namespace berth::test
