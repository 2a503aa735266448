#include "engine/cluster/index/selector.h"

namespace berth::cluster {

Labels::Labels(SymbolTable& symbols, const FlatLabels* labels) {
  labels_.reserve(Each(labels).size());
  for (const fb::Label* label : Each(labels)) {
    labels_.emplace_back(symbols.Intern(View(label->key())), symbols.Intern(View(label->value())));
  }
}

Selector::Selector(SymbolTable& symbols, const fb::LabelSelector* selector) : nothing_(selector == nullptr) {
  if (nothing_) return;
  RequireAll(symbols, selector->match_labels());
  for (const fb::Requirement* expression : Each(selector->match_expressions())) {
    Requirement requirement{symbols.Intern(View(expression->key())), expression->op(), {}};
    for (const flatbuffers::String* text : Each(expression->values())) {
      // A value given twice would have its pods counted twice.
      Symbol value = symbols.Intern(View(text));
      if (std::ranges::count(requirement.values, value) == 0) requirement.values.push_back(std::move(value));
    }
    Require(std::move(requirement));
  }
}

void Selector::RequireAll(SymbolTable& symbols, const FlatLabels* labels) {
  for (const auto& [key, value] : Labels(symbols, labels)) Require({key, fb::Operator::In, {value}});
}

void Selector::RequireAll(const Selector& other) {
  requirements_.insert(requirements_.end(), other.requirements_.begin(), other.requirements_.end());
}

bool Selector::Matches(const Labels& labels) const {
  return !nothing_ && std::ranges::all_of(requirements_, [&](const Requirement& requirement) {
    const Symbol* value = labels.Find(requirement.key);
    const bool listed = value != nullptr && std::ranges::count(requirement.values, *value) > 0;
    return schema::Meets(requirement.op, value != nullptr, listed);
  });
}

const Selector::Requirement* Selector::Anchor() const {
  const auto found = std::ranges::find(requirements_, fb::Operator::In, &Requirement::op);
  return found == requirements_.end() ? nullptr : &*found;
}

void Selector::AppendKey(std::string& key) const {
  AppendNumber(key, nothing_ ? UINT64_MAX : requirements_.size());
  for (const Requirement& requirement : requirements_) {
    AppendNumber(key, requirement.key.id());
    AppendNumber(key, requirement.values.size() << 8 | static_cast<uint8_t>(requirement.op));
    for (const Symbol& value : requirement.values) AppendNumber(key, value.id());
  }
}

void PodSelector::AppendKey(std::string& key) const {
  AppendNumber(key, namespaces.size() << 1 | (namespace_selector ? 1 : 0));
  for (const Symbol& name : namespaces) AppendNumber(key, name.id());
  if (namespace_selector) namespace_selector->AppendKey(key);
  labels.AppendKey(key);
}

}  // namespace berth::cluster
