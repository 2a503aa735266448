// What filters and scores both ask about pods and nodes.
#pragma once

#include "tests/model/reference/reference.h"

namespace berth::model {

// No sum of requests overflows it.
using Sum = __int128;

bool Has(const Names& names, const std::string& name);
// Null if it lacks the label.
const std::string* LabelOf(const Node& node, const std::string& key);
bool SameDomain(const Node& a, const Node& b, const std::string& key);

// No selector matches nothing, and an empty one everything.
bool Matches(const std::optional<Selector>& selector, const Labels& labels);
bool Matches(const NodeTerm& term, const Node& node);
// True if none of the terms is required.
bool MatchesRequired(const std::vector<NodeTerm>& terms, const Node& node);
bool Selects(const Pod& pod, const Node& node);
// Whether `owner`'s term is about `target`.
bool Selects(const World& world, const Pod& owner, const PodTerm& term, const Pod& target);

bool Tolerates(const Pod& pod, const Taint& taint);
bool Repels(const Node& node, const Pod& pod);

// With `stand_ins`, a container that is silent on CPU or memory counts as asking for a little.
Sum RequestOf(const Pod& pod, const std::string& resource, bool stand_ins = false);
Sum RequestedOn(const Host& host, const std::string& resource, bool stand_ins = false);
int64_t AllocatableOf(const Node& node, const std::string& resource);

// The pod's own constraints or else the defaults, with their selectors complete.
std::vector<Spread> SpreadOf(const World& world, const Pod& pod, bool hard);
bool HasEveryKey(const Node& node, const std::vector<Spread>& constraints);
// Whether the constraint's policies let the node's pods count.
bool Includes(const Spread& spread, const Pod& pod, const Node& node);
int CountOn(const Host& host, const Spread& spread, const Pod& pod);

}  // namespace berth::model
