#include "engine/framework/plugin.h"

namespace berth::framework {

Status Context::Say(Status::Code code, std::string text) {
  if (texts.empty() || texts.back() != text) texts.push_back(std::move(text));
  return {.text = static_cast<uint32_t>(texts.size()), .code = code};
}

const volumes::PodVolumes* Context::claims() {
  if (!shape().has_volumes()) return nullptr;
  if (!pod_volumes) pod_volumes.emplace(cluster, volumes, pod);
  return pod_volumes->has_claims() ? &*pod_volumes : nullptr;
}

void Scores::Reset(size_t stride) {
  // Unlike assign, these come to a memset.
  totals_.clear();
  totals_.resize(stride);
  everywhere_ = 0;
}

std::span<double> Scores::StartRaw() {
  raw_.clear();
  raw_.resize(totals_.size());
  return raw_;
}

void Scores::AddRawAsShareOfMax(const NodeSet& feasible, bool reverse) {
  if (reverse) AddToAll(100);
  const double highest = RawRange(feasible).max;
  if (highest > 0) kernels_.add_normalized(raw_.data(), {100, 0, highest, 1}, reverse ? -weight_ : weight_, totals_);
}

Status Plugin::CheckEach(Context& context, const NodeSet& suspects, NodeSet& nodes) {
  for (const Slot slot : suspects) {
    if (!nodes.contains(slot)) continue;
    const Status status = Check(context, context.nodes().at(slot));
    if (status.code == Status::kError) return status;
    if (!status.ok()) nodes.Erase(slot);
  }
  return {};
}

}  // namespace berth::framework
