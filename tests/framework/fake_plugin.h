// A plugin made of lambdas.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <string>

#include "schema/base/text.h"
#include "tests/scenarios/host/host.h"
#include "tests/scenarios/host/looking.h"

namespace berth::test {

// What is not set passes.
struct Hooks {
  using AtNode = std::function<Verdict(const PodView&, std::string_view node)>;

  std::string name = "Fake";
  uint32_t dependencies = Plugin::kEverything;
  std::function<absl::Status(std::string_view profile, std::string_view args)> configure;
  std::function<Verdict(const PodView&)> pre_enqueue;
  std::function<bool(const PodView&, const PodView&)> less;
  std::function<void(const PodView&, const ClusterView&)> begin;
  std::function<Verdict(const PodView&, std::optional<std::vector<std::string>>&)> pre_filter;
  std::function<void(const PodView& other, bool added)> moved;
  std::function<Verdict(const PodView&, const NodeView&)> filter;
  std::function<Verdict(const PodView&, std::string& node)> post_filter;
  std::function<Verdict(const PodView&, std::span<const NodeView>)> pre_score;
  std::function<absl::StatusOr<int64_t>(const PodView&, const NodeView&)> score;
  std::function<Verdict(const PodView&, std::span<int64_t>)> normalize;
  AtNode reserve, unreserve, permit, pre_bind, post_bind;
};

Options With(const std::vector<Hooks>& plugins);

}  // namespace berth::test
