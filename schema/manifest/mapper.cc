#include "schema/manifest/mapper.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

// Scheduling fields that a slip of indentation moves, and where they belong.
constexpr std::pair<std::string_view, std::string_view> kFieldHomes[] = {
    {"affinity containers initContainers nodeName nodeSelector priorityClassName runtimeClassName schedulerName "
     "schedulingGates tolerations topologySpreadConstraints volumes hostNetwork",
     "a pod's spec"},
    {"nodeAffinity podAffinity podAntiAffinity", "a pod's spec.affinity"},
    {"resources", "a container"},
    {"requests limits", "a container's resources"},
    {"hostPort", "a container's ports"},
    {"labels annotations namespace", "metadata"},
    {"replicas volumeClaimTemplates", "a workload's spec"},
    {"matchLabels matchExpressions", "a selector"},
    {"taints", "a node's spec"},
    {"capacity allocatable", "a node's status"},
};

bool IsAnnotationKey(std::string_view key) {
  return kLabelKey.accepts(key) || kLabelKey.accepts(absl::AsciiStrToLower(ToAbsl(key)));
}

// kubectl's copy of the whole object, which says nothing that the object does not.
constexpr std::string_view kLastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration";

}  // namespace

const std::string* FindLabel(const Labels& labels, std::string_view key) {
  const auto found =
      std::ranges::lower_bound(labels, key, {}, [](const auto& label) { return std::string_view(label->key); });
  return found != labels.end() && (*found)->key == key ? &(*found)->value : nullptr;
}

Labels Mapper::ReadLabels(const Value& from) {
  builder_.Clear();
  Labels labels;
  using Vector = flatbuffers::Vector<flatbuffers::Offset<fb::Label>>;
  for (const fb::Label* label : *Finished<Vector>(BuildMap(FieldPlan::Form::kLabels, from)))
    labels.emplace_back(label->UnPack());
  return labels;
}

Amounts Mapper::ReadAmounts(const Value& from) {
  builder_.Clear();
  Amounts amounts;
  using Vector = flatbuffers::Vector<flatbuffers::Offset<fb::Amount>>;
  for (const fb::Amount* amount : *Finished<Vector>(BuildMap(FieldPlan::Form::kAmounts, from)))
    amounts.emplace_back(amount->UnPack());
  return amounts;
}

Mapper::Built Mapper::BuildTable(const TablePlan& plan, const Value& from) {
  const size_t first = fields_.size();
  BuildFields(plan.fields, plan.rule, from);
  if (plan.rule.check && checker_.ok()) plan.rule.check(from, checker_);
  const flatbuffers::uoffset_t start = builder_.StartTable();
  for (size_t i = first; i < fields_.size(); ++i) AddToTable(fields_[i]);
  fields_.resize(first);
  return builder_.EndTable(start);
}

void Mapper::BuildFields(const std::vector<FieldPlan>& fields, const TableRule& rule, const Value& from) {
  for (const Value& member : checker_.Mapping(from)) {
    if (member.is_null() || &member == except_ || !checker_.ok()) continue;
    const auto field =
        std::ranges::find_if(fields, [&](const FieldPlan& plan) { return SameKey(plan.key, member.key); });
    if (field == fields.end()) {
      if (!checker_.accepted()) NoteUnreadField(fields, rule, from, member);
    } else if (field->form == FieldPlan::Form::kStep) {
      BuildFields(field->fields, rule, member);
    } else {
      Built value = 0;
      const auto build = [&] { value = field->is_list ? BuildList(*field, member) : BuildValue(*field, member); };
      if (checker_.stored() && IsOneOf(member.key, rule.later_fields)) {
        if (checker_.Forgives(build)) continue;
      } else {
        build();
      }
      fields_.push_back({&*field, value});
    }
  }
}

// Later releases of Kubernetes add fields, so being unknown is no fault in itself.
void Mapper::NoteUnreadField(const std::vector<FieldPlan>& fields, const TableRule& rule, const Value& parent,
                             const Value& member) {
  if (member.key == "apiVersion" || member.key == "kind" || member.key == "metadata") return;
  if (IsOneOf(member.key, rule.other_fields)) return;
  for (const FieldPlan& field : fields) {
    if (LooksLike(member.key, field.key)) return checker_.NoteNearMiss(member, Cat("; did you mean ", field.key, "?"));
  }
  if (parent.key == "status") return;
  for (const auto& [names, home] : kFieldHomes) {
    if (IsOneOf(member.key, names)) return checker_.NoteNearMiss(member, Cat("; it belongs in ", home));
  }
  const std::string hint = Suggestion(member.key, rule.other_fields);
  if (rule.table == "LabelSelector" && member.is_string())
    return checker_.NoteNearMiss(member, "; labels belong in matchLabels");
  if (!hint.empty()) return checker_.NoteNearMiss(member, hint);
  if (rule.closed) checker_.WarnUnknownField(member, "");
}

// Scalars are written even when they equal their default, so that an optional zero is not lost.
void Mapper::AddToTable(const BuiltField& field) {
  using Form = FieldPlan::Form;
  const uint16_t slot = field.plan->vtable_offset;
  switch (field.plan->is_list ? Form::kTable : field.plan->form) {
    case Form::kBool:
    case Form::kEnum:
      return builder_.AddElement<uint8_t>(slot, field.value);
    case Form::kInt:
      return builder_.AddElement<int32_t>(slot, field.value);
    case Form::kLong:
    case Form::kQuantity:
    case Form::kTimestamp:
      return builder_.AddElement<int64_t>(slot, field.value);
    default:
      return builder_.AddOffset(slot, flatbuffers::Offset<void>(field.value));
  }
}

Mapper::Built Mapper::BuildList(const FieldPlan& plan, const Value& from) {
  if (plan.form == FieldPlan::Form::kEnum) {
    std::vector<uint8_t> values;
    for (const Value& item : checker_.List(from)) {
      values.push_back(BuildValue(plan, item));
      if (item.text.empty()) checker_.Fail(item, "must not be empty");
    }
    return builder_.CreateVector(values).o;
  }
  const size_t first = elements_.size();
  for (const Value& item : checker_.List(from)) {
    const Built element = BuildValue(plan, item);
    elements_.emplace_back(element);
  }
  return EndVectorFrom(first);
}

Mapper::Built Mapper::EndVectorFrom(size_t first) {
  const Built vector = builder_.CreateVector(elements_.data() + first, elements_.size() - first).o;
  elements_.resize(first);
  return vector;
}

Mapper::Built Mapper::BuildValue(const FieldPlan& plan, const Value& from) {
  using Form = FieldPlan::Form;
  using Long = std::numeric_limits<int64_t>;
  switch (plan.form) {
    case Form::kString:
      return BuildString(checker_.Text(from));
    case Form::kBool:
      return checker_.Boolean(from).value_or(false);
    case Form::kInt:
      return checker_.Integer(from).value_or(0);
    case Form::kLong:
      return checker_.Integer(from, Long::min(), Long::max()).value_or(0);
    case Form::kEnum: {
      const auto found = std::ranges::find(plan.enum_names, checker_.Choice(from, plan.choices));
      return found == plan.enum_names.end() ? 0 : found - plan.enum_names.begin();
    }
    case Form::kQuantity:
      return checker_.Amount(from, false).value_or(Quantity()).value;
    case Form::kTimestamp:
      return checker_.Timestamp(from).value_or(0);
    case Form::kIntOrPercent:
      return BuildIntOrPercent(from);
    case Form::kTable:
      return BuildTable(*plan.table, from);
    default:
      return BuildMap(plan.form, from);
  }
}

Mapper::Built Mapper::BuildIntOrPercent(const Value& from) {
  if (!from.is_string()) return fb::CreateIntOrPercent(builder_, checker_.Integer(from, 0).value_or(0)).o;
  int percent = 0;
  if (!from.text.ends_with('%') || !absl::SimpleAtoi(ToAbsl(from.text.substr(0, from.text.size() - 1)), &percent) ||
      percent < 0 || percent > 100) {
    checker_.Fail(from, Cat(Quote(from.text), " must be a number without quotes, or from 0% to 100%"));
  }
  return fb::CreateIntOrPercent(builder_, percent, true).o;
}

Mapper::Built Mapper::BuildMap(FieldPlan::Form form, const Value& from) {
  sorted_.clear();
  for (const Value& member : checker_.Mapping(from)) sorted_.push_back(&member);
  std::ranges::sort(sorted_, {}, &Value::key);
  const size_t first = elements_.size();
  for (const Value* member : sorted_) {
    const bool annotation = form == FieldPlan::Form::kAnnotations;
    checker_.CheckKey(*member, {annotation ? IsAnnotationKey : kLabelKey.accepts, kLabelKey.description});
    if (form == FieldPlan::Form::kAmounts) {
      if (!member->is_null() || !null_amounts_are_absent_) elements_.emplace_back(BuildAmount(*member));
      continue;
    }
    const std::string_view value = annotation ? checker_.Text(*member) : checker_.Name(*member, kLabelValue);
    if (annotation && member->key == kLastAppliedAnnotation) continue;
    const bool elided = annotation && value.size() > kMaxKeptAnnotationBytes;
    const flatbuffers::Offset<flatbuffers::String> key(BuildString(member->key));
    elements_.emplace_back(fb::CreateLabel(builder_, key, elided ? 0 : BuildString(value), elided).o);
  }
  return EndVectorFrom(first);
}

Mapper::Built Mapper::BuildAmount(const Value& member) {
  const Quantity amount = checker_.Amount(member, member.key == "cpu").value_or(Quantity());
  if (amount.rounded_by != 0 && IsExtendedResource(member.key)) {
    checker_.Fail(member, Cat(Quote(member.text), " must be a whole number"));
  }
  // Only small amounts get the warning: an API server itself writes 1.1Gi as 1181116006400m.
  if (member.key == "memory" && member.text.ends_with('m') && amount.value > 0 && amount.value <= 100) {
    checker_.Warn(member, Cat(Quote(member.text), " is in thousandths of a byte; did you mean ",
                              member.text.substr(0, member.text.size() - 1), "Mi?"));
  }
  return fb::CreateAmount(builder_, BuildString(member.key), amount.value, amount.rounded_by).o;
}

}  // namespace berth::schema
