#include "engine/cel/library.h"

#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {

const Library& Library::Get() {
  // Never destroyed, since a host's threads may outlive main.
  static const Library* const library = new Library();
  return *library;
}

Library::Library() {
  for (const auto add : {AddOperators, AddConversions, AddTimes, AddStrings, AddFormatting, AddPatterns, AddLists,
                         AddOptionals, AddQuantities, AddVersions}) {
    add(*this);
  }
}

std::span<const Overload> Library::Find(std::string_view name) const {
  const auto found = overloads_.find(name);
  if (found == overloads_.end()) return {};
  return found->second;
}

std::string Library::Names() const {
  std::string names;
  for (const auto& [name, _] : overloads_) names += Cat(names.empty() ? "" : " ", name);
  return names;
}

void Library::Function(std::string_view signature, Implementation run, Cost cost) { Add(false, signature, run, cost); }
void Library::Method(std::string_view signature, Implementation run, Cost cost) { Add(true, signature, run, cost); }

void Library::Add(bool method, std::string_view signature, Implementation run, Cost cost) {
  const std::string_view name = signature.substr(0, signature.find('('));
  Overload overload{.method = method, .run = run, .cost = cost};
  overload.standard = name.ends_with('_') || schema::IsOneOf(name, "contains startsWith endsWith matches");
  signature.remove_prefix(name.size() + 1);
  while (!signature.starts_with(')')) overload.parameters.push_back(ConsumeType(signature));
  signature.remove_prefix(1);
  overload.result = ConsumeType(signature);
  BERTH_ASSERT(overload.parameters.size() <= kMaxArguments, "the evaluator has room for every argument");
  overloads_[std::string(name)].push_back(std::move(overload));
}

}  // namespace berth::cel
