// The fields of each struct that crosses the socket. A field that is left out here keeps its default on the other side.
#pragma once

#include "engine/api/batch_contents.h"
#include "engine/operators/protocol.h"

namespace berth::operators {

// BERTH_FIELDS(Type, BERTH_F(a), BERTH_F(b)) defines Fields(Type&, visit), which calls visit("a", value.a) and so on.
#define BERTH_F(name) visit(#name, value.name)
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define BERTH_FIELDS(Type, ...)                  \
  template <typename Visit>                      \
  void Fields(Type& value, const Visit& visit) { \
    __VA_ARGS__;                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

BERTH_FIELDS(ObjectRef, BERTH_F(kind), BERTH_F(namespace_name), BERTH_F(name))
BERTH_FIELDS(Time, BERTH_F(wall), BERTH_F(monotonic))

// What the program sends.
BERTH_FIELDS(BatchContents, BERTH_F(changes), BERTH_F(author), BERTH_F(warnings), BERTH_F(set), BERTH_F(empty_source))
BERTH_FIELDS(BatchContents::Set, BERTH_F(name), BERTH_F(options.prune), BERTH_F(options.keep_edits))
BERTH_FIELDS(BatchContents::Apply, BERTH_F(manifest), BERTH_F(if_uid))
BERTH_FIELDS(BatchContents::Delete, BERTH_F(object), BERTH_F(if_uid), BERTH_F(must_exist), BERTH_F(options.force),
             BERTH_F(options.cascade))
BERTH_FIELDS(BatchContents::Settle, BERTH_F(id), BERTH_F(outcome), BERTH_F(reason))
BERTH_FIELDS(BatchContents::Report, BERTH_F(pod), BERTH_F(uid), BERTH_F(phase), BERTH_F(message), BERTH_F(health))
BERTH_FIELDS(PodHealth, BERTH_F(ready), BERTH_F(containers))
BERTH_FIELDS(PodHealth::Container, BERTH_F(name), BERTH_F(restarts), BERTH_F(exit_code), BERTH_F(last_exit_code),
             BERTH_F(reason))
BERTH_FIELDS(BatchContents::Evict, BERTH_F(pod), BERTH_F(if_uid))
BERTH_FIELDS(BatchContents::Patch, BERTH_F(object), BERTH_F(merge_patch), BERTH_F(if_uid))
BERTH_FIELDS(BatchContents::Label, BERTH_F(object), BERTH_F(key), BERTH_F(value), BERTH_F(options.if_uid),
             BERTH_F(options.overwrite), BERTH_F(annotation))
BERTH_FIELDS(BatchContents::Taint, BERTH_F(node), BERTH_F(taint), BERTH_F(options.by), BERTH_F(options.strict),
             BERTH_F(lift))
BERTH_FIELDS(BatchContents::Cordon, BERTH_F(node), BERTH_F(unschedulable), BERTH_F(by))
BERTH_FIELDS(BatchContents::Rollout, BERTH_F(workload), BERTH_F(verb), BERTH_F(number))
BERTH_FIELDS(Query, BERTH_F(kind), BERTH_F(namespace_name), BERTH_F(label_selector), BERTH_F(node))
BERTH_FIELDS(DrainOptions, BERTH_F(force), BERTH_F(delete_emptydir_data), BERTH_F(by))
BERTH_FIELDS(RebalanceOptions, BERTH_F(max_moves))
BERTH_FIELDS(ExplainOptions, BERTH_F(all_reasons))

// What the host answers.
BERTH_FIELDS(HostState, BERTH_F(info), BERTH_F(metrics), BERTH_F(now), BERTH_F(has_plugins))
BERTH_FIELDS(StoreInfo, BERTH_F(host), BERTH_F(format_version), BERTH_F(epoch), BERTH_F(commit_number), BERTH_F(paused),
             BERTH_F(needs_upgrade), BERTH_F(dry_run))
BERTH_FIELDS(Metrics, BERTH_F(nodes), BERTH_F(pods), BERTH_F(assumed_pods), BERTH_F(active_pods), BERTH_F(backoff_pods),
             BERTH_F(unschedulable_pods), BERTH_F(gated_pods), BERTH_F(open_effects), BERTH_F(down_nodes),
             BERTH_F(lost_pods))
BERTH_FIELDS(CommitResult, BERTH_F(created), BERTH_F(updated), BERTH_F(unchanged), BERTH_F(deleted),
             BERTH_F(uninterpreted), BERTH_F(already_closed), BERTH_F(warnings), BERTH_F(terminating), BERTH_F(pruned),
             BERTH_F(stale))
BERTH_FIELDS(DrainResult, BERTH_F(evicting), BERTH_F(blocked), BERTH_F(stranded))
BERTH_FIELDS(DrainResult::Blocked, BERTH_F(pod), BERTH_F(cause))
BERTH_FIELDS(FenceResult, BERTH_F(requeued), BERTH_F(deleted))
BERTH_FIELDS(RebalanceResult, BERTH_F(moves), BERTH_F(under_way))
BERTH_FIELDS(Move, BERTH_F(pod), BERTH_F(from), BERTH_F(to), BERTH_F(purpose), BERTH_F(starts_first))
BERTH_FIELDS(UpgradeResult, BERTH_F(updated), BERTH_F(invalid))
BERTH_FIELDS(Object, BERTH_F(ref), BERTH_F(uid), BERTH_F(json))
BERTH_FIELDS(StepResult, BERTH_F(effects), BERTH_F(again_in), BERTH_F(not_called))
BERTH_FIELDS(Effect, BERTH_F(id), BERTH_F(type), BERTH_F(pod), BERTH_F(uid), BERTH_F(node), BERTH_F(group),
             BERTH_F(volumes), BERTH_F(claim), BERTH_F(reason), BERTH_F(repeat), BERTH_F(sent), BERTH_F(created),
             BERTH_F(volume), BERTH_F(epoch), BERTH_F(devices), BERTH_F(resource_claims))
BERTH_FIELDS(Effect::Volume, BERTH_F(claim), BERTH_F(volume))
BERTH_FIELDS(Effect::Device, BERTH_F(claim), BERTH_F(request), BERTH_F(driver), BERTH_F(pool), BERTH_F(name))
BERTH_FIELDS(Effect::ResourceClaim, BERTH_F(name), BERTH_F(uid), BERTH_F(allocation))
BERTH_FIELDS(PodStatus, BERTH_F(pod), BERTH_F(uid), BERTH_F(state), BERTH_F(node), BERTH_F(nominated_node),
             BERTH_F(priority), BERTH_F(group), BERTH_F(attempts), BERTH_F(message), BERTH_F(last_refusal),
             BERTH_F(reason), BERTH_F(lost), BERTH_F(containers), BERTH_F(ready), BERTH_F(restarts))
BERTH_FIELDS(NodeUsage, BERTH_F(name), BERTH_F(unschedulable), BERTH_F(resources), BERTH_F(not_ready),
             BERTH_F(unreachable), BERTH_F(fenced), BERTH_F(overcommitted), BERTH_F(cordoned_by), BERTH_F(devices))
BERTH_FIELDS(NodeUsage::Resource, BERTH_F(allocatable), BERTH_F(requested))
BERTH_FIELDS(Explanation, BERTH_F(pod), BERTH_F(node), BERTH_F(message), BERTH_F(nodes), BERTH_F(preemption))
BERTH_FIELDS(Explanation::Node, BERTH_F(name), BERTH_F(feasible), BERTH_F(reasons), BERTH_F(score), BERTH_F(scores),
             BERTH_F(volumes), BERTH_F(devices))
BERTH_FIELDS(Explanation::Score, BERTH_F(plugin), BERTH_F(score))
BERTH_FIELDS(Explanation::Preemption, BERTH_F(node), BERTH_F(victims))

#undef BERTH_FIELDS
#undef BERTH_F

}  // namespace berth::operators
