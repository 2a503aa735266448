#include "engine/plugins/resource_scorer.h"

namespace berth::plugins {

ResourceScorer::ResourceScorer(cluster::Cluster& cluster, const std::vector<schema::Weighted>& resources,
                               bool stand_ins)
    : names_(cluster.names()) {
  for (const schema::Weighted& resource : resources) {
    const Symbol name = cluster.symbols().Intern(resource.name);
    if (name == names_.pods) continue;
    Symbol counted_as = name;
    if (stand_ins && name == names_.cpu) counted_as = names_.scored_cpu;
    if (stand_ins && name == names_.memory) counted_as = names_.scored_memory;
    const bool extended = name != names_.cpu && name != names_.memory && name != names_.ephemeral_storage;
    resources_.push_back({name, counted_as, std::max<int64_t>(resource.weight, 1), extended});
  }
}

int64_t ResourceScorer::Wanted(const cluster::Shape& shape, const Resource& resource) const {
  if (resource.counted_as == names_.scored_cpu) return shape.requests.incoming_cpu;
  if (resource.counted_as == names_.scored_memory) return shape.requests.incoming_memory;
  return shape.requests.Of(resource.name);
}

bool ResourceScorer::AsksForNothing(const cluster::Shape& shape) const {
  return std::ranges::all_of(resources_, [&](const Resource& resource) { return Wanted(shape, resource) == 0; });
}

int32_t ResourceScorer::ScoreNode(const Wants& wants, const NodeInfo& node) const {
  absl::InlinedVector<Use, 4> uses;
  for (const auto& [resource, wanted] : wants) {
    const int64_t allocatable = node.resource(resource->name).allocatable;
    if (allocatable == 0) continue;
    const int64_t requested = cluster::Saturate(node.resource(resource->counted_as).requested + wanted);
    uses.push_back({std::min(requested, allocatable), allocatable, resource->weight});
  }
  return ScoreOne(uses);
}

void ResourceScorer::Fill(cluster::NodeTable& nodes, const framework::Kernels& kernels, const Wants& wants,
                          std::vector<int32_t>& scores) const {
  scores.resize(nodes.stride());
  NodeSet one_by_one;
  bool vectorised = false;
  if (wants.size() == 2) {
    const auto demand = [&](const Resource& resource, int64_t wanted) {
      const cluster::Column& column = nodes.column(resource.name);
      one_by_one |= column.wide();
      return framework::Demand(column, nodes.column(resource.counted_as), wanted, resource.weight);
    };
    vectorised =
        ScoreAll(kernels, {demand(*wants[0].first, wants[0].second), demand(*wants[1].first, wants[1].second)}, scores);
  }
  for (const Slot slot : vectorised ? one_by_one : nodes.all()) scores[slot] = ScoreNode(wants, nodes.at(slot));
}

void ResourceScorer::AddScores(Context& context, Scores& scores) {
  Wants wants;
  framework::ResultKey key = {resources_.size()};
  for (const Resource& resource : resources_) {
    const int64_t wanted = Wanted(context.shape(), resource);
    key.push_back(wanted);
    if (wanted > 0 || !resource.extended) wants.emplace_back(&resource, wanted);
  }
  cluster::NodeTable& nodes = context.nodes();
  scores.Add(results_.Get(
      nodes, key, [&](std::vector<int32_t>& all) { Fill(nodes, scores.kernels(), wants, all); },
      [&](std::vector<int32_t>& all, Slot slot) { all[slot] = ScoreNode(wants, nodes.at(slot)); }));
}

}  // namespace berth::plugins
