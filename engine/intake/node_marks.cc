#include "engine/intake/node_marks.h"

#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/manifest/names.h"
#include "schema/node_troubles.h"

namespace berth::intake {
namespace {

using Holders = std::vector<std::string>;

void Hold(std::string_view by, Holders& holders) {
  const auto place = std::lower_bound(holders.begin(), holders.end(), by);
  if (place == holders.end() || *place != by) holders.emplace(place, by);
}

// Returns whether nobody holds it any more.
bool LetGo(std::string_view by, Holders& holders) {
  std::erase_if(holders, [&](const std::string& holder) { return by == kAnyone || holder == by; });
  return holders.empty();
}

// kubectl's "key=value:effect". The effect is Unset if it is left out.
absl::StatusOr<fb::TaintT> ParseTaint(std::string_view text, bool needs_effect) {
  const auto invalid = [&](std::string_view cause) {
    return absl::InvalidArgumentError(Cat("the taint ", schema::Quote(text), ": ", cause));
  };
  const size_t colon = text.find(':');
  const std::string_view pair = text.substr(0, colon);
  const size_t equals = pair.find('=');
  fb::TaintT taint;
  taint.key = pair.substr(0, equals);
  if (equals != std::string_view::npos) taint.value = pair.substr(equals + 1);
  if (!schema::kLabelKey.accepts(taint.key)) return invalid(Cat("its key is not ", schema::kLabelKey.description));
  if (!taint.value.empty() && !schema::kLabelValue.accepts(taint.value))
    return invalid(Cat("its value is not ", schema::kLabelValue.description));
  if (colon == std::string_view::npos && !needs_effect) return taint;
  for (const fb::TaintEffect effect :
       {fb::TaintEffect::NoSchedule, fb::TaintEffect::PreferNoSchedule, fb::TaintEffect::NoExecute}) {
    if (text.substr(pair.size()) == Cat(":", fb::EnumNameTaintEffect(effect))) taint.effect = effect;
  }
  if (taint.effect == fb::TaintEffect::Unset)
    return invalid("it must end in :NoSchedule, :PreferNoSchedule or :NoExecute");
  return taint;
}

}  // namespace

void ChangeCordon(bool unschedulable, std::string_view by, fb::NodeT& node) {
  if (unschedulable) {
    Hold(by, node.cordoned_by);
  } else {
    node.troubles &= ~schema::kFenced;
    if (!LetGo(by, node.cordoned_by) || !node.unschedulable.value_or(false)) return;
  }
  node.unschedulable = unschedulable;
  node.cordoned = unschedulable;
  // A node from a cluster's dump has this taint of its own.
  std::erase_if(node.taints,
                [](const auto& taint) { return taint->key == schema::kUnschedulableTaint && taint->held_by.empty(); });
}

absl::Status ChangeTaints(const BatchContents::Taint& change, fb::NodeT& node) {
  BERTH_ASSIGN_OR_RETURN(const fb::TaintT given, ParseTaint(change.taint, !change.lift));
  const auto is_meant = [&](const std::unique_ptr<fb::TaintT>& taint) {
    return taint->key == given.key && (taint->effect == given.effect || given.effect == fb::TaintEffect::Unset);
  };
  const auto found = std::ranges::find_if(node.taints, is_meant);
  if (!change.lift) {
    if (found != node.taints.end() && change.options.strict && (*found)->value != given.value) {
      return absl::AbortedError(Cat("Node ", change.node, " has the taint ", given.key, " already, with the value ",
                                    schema::Quote((*found)->value), "; use --overwrite"));
    }
    fb::TaintT& taint =
        found != node.taints.end() ? **found : *node.taints.emplace_back(std::make_unique<fb::TaintT>(given));
    taint.value = given.value;
    Hold(change.options.by, taint.held_by);
  } else if (found != node.taints.end()) {
    std::erase_if(node.taints,
                  [&](const auto& taint) { return is_meant(taint) && LetGo(change.options.by, taint->held_by); });
  } else if (change.options.strict) {
    const bool follows_trouble = std::ranges::any_of(schema::kTroubleSigns, [&](const schema::TroubleSigns& signs) {
      return signs.taint == given.key && (node.troubles & signs.trouble) != 0;
    });
    return absl::NotFoundError(follows_trouble || (given.key == schema::kUnschedulableTaint && node.cordoned)
                                   ? Cat("the taint ", given.key, " of Node ", change.node, " goes only with its cause")
                                   : Cat("Node ", change.node, " has no taint ", change.taint));
  }
  return absl::OkStatus();
}

void KeepHeldTaints(const fb::Node& old, fb::NodeT& node) {
  for (const fb::Taint* held : Each(old.taints())) {
    if (Each(held->held_by()).size() == 0) continue;
    std::erase_if(node.taints, [&](const auto& taint) {
      return taint->key == View(held->key()) && taint->effect == held->effect();
    });
    node.taints.emplace_back(held->UnPack());
  }
}

}  // namespace berth::intake
