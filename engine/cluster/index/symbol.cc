#include "engine/cluster/index/symbol.h"

namespace berth::cluster {

void Symbol::Drop() {
  if (entry_->table->growing_) return;
  if (entry_->table->size() > 0) entry_->table->entries_.erase(entry_->text);
  delete entry_;
}

Symbol SymbolTable::Intern(std::string_view text) {
  if (Symbol known = Find(text)) return known;
  auto* entry = new Symbol::Entry{std::string(text), this, ++last_id_, 0};
  growing_ = true;
  entries_.emplace(entry->text, entry);
  growing_ = false;
  return Symbol(entry);
}

Symbol SymbolTable::Find(std::string_view text) const {
  const auto found = entries_.find(ToAbsl(text));
  return found == entries_.end() ? Symbol() : Symbol(found->second);
}

}  // namespace berth::cluster
