#include "engine/framework/plugin.h"

namespace berth::framework {

Status Context::Say(Status::Code code, std::string text) {
  text = Abridged(text);
  if (texts.empty() || texts.back() != text) texts.push_back(std::move(text));
  return {.text = static_cast<uint32_t>(texts.size()), .code = code};
}

const volumes::PodVolumes* Context::claims() {
  if (!shape().has_volumes()) return nullptr;
  if (!pod_volumes) pod_volumes.emplace(cluster, volumes, pod);
  return pod_volumes->has_claims() ? &*pod_volumes : nullptr;
}

devices::PodClaims* Context::device_claims() {
  const devices::DeviceCache& cache = devices::CacheOf(cluster);
  if (pod_claims == nullptr && (shape().has_device_claims() || cache.ServesAny(shape())))
    pod_claims = std::make_unique<devices::PodClaims>(cache, pod);
  return pod_claims.get();
}

void Scores::Reset(size_t stride) {
  stride_ = stride;
  everywhere_ = 0;
  columns_.clear();
  totals_.clear();
}

std::span<double> Scores::StartRaw() {
  // The compiler turns these into a memset, which it does not do for assign.
  raw_.clear();
  raw_.resize(stride_);
  return raw_;
}

int64_t Scores::Total(Slot slot) const {
  int64_t total = everywhere_ + (totals_.empty() ? 0 : totals_[slot]);
  for (const WeightedScores& column : columns_) total += int64_t{column.scores[slot]} * column.weight;
  return total;
}

Slot Scores::Best(const NodeSet& feasible) {
  if (totals_.empty() && columns_.size() == 2) return kernels_.best_of_sum(columns_[0], columns_[1], feasible.words());
  for (const WeightedScores& column : columns_) kernels_.add_weighted(column.scores, column.weight, Totals());
  columns_.clear();
  return kernels_.best(Totals().data(), feasible.words());
}

void Scores::AddRawAsShareOfMax(const NodeSet& feasible, bool reverse) {
  if (reverse) AddToAll(100);
  const double highest = RawRange(feasible).max;
  if (highest > 0) kernels_.add_normalized(raw_.data(), {100, 0, highest, 1}, reverse ? -weight_ : weight_, Totals());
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
