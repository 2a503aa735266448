#include "schema/manifest/plan.h"

#include <absl/strings/ascii.h>
#include <flatbuffers/reflection_generated.h>

#include <algorithm>
#include <map>

#include "schema/base/text.h"
#include "schema/objects_bfbs_generated.h"

namespace berth::schema {
namespace {

using TablePlans = std::map<std::string, TablePlan, std::less<>>;

std::string ShortTableName(const reflection::Object& table) {
  const std::string name = table.name()->str();
  return name.substr(name.rfind('.') + 1);
}

const reflection::KeyValue* AttributeOf(const reflection::Field& field, const char* name) {
  return field.attributes() ? field.attributes()->LookupByKey(name) : nullptr;
}

std::string ManifestPathOf(const reflection::Field& field) {
  if (const reflection::KeyValue* path = AttributeOf(field, "json")) return path->value()->str();
  std::string path;
  char previous = 0;
  for (const char c : field.name()->str()) {
    if (c != '_') path += previous == '_' ? absl::ascii_toupper(c) : c;
    previous = c;
  }
  return path;
}

FieldPlan& AddFieldAt(std::string_view path, std::vector<FieldPlan>& fields) {
  const std::string_view key = path.substr(0, path.find('.'));
  const auto found = std::ranges::find(fields, key, &FieldPlan::key);
  FieldPlan& field = found != fields.end() ? *found : fields.emplace_back(FieldPlan{std::string(key)});
  return key == path ? field : AddFieldAt(path.substr(key.size() + 1), field.fields);
}

FieldPlan::Form ScalarFormOf(const reflection::Field& field, reflection::BaseType type) {
  using Form = FieldPlan::Form;
  if (AttributeOf(field, "quantity")) return Form::kQuantity;
  if (AttributeOf(field, "timestamp")) return Form::kTimestamp;
  if (type == reflection::String) return Form::kString;
  if (type == reflection::Bool) return Form::kBool;
  return type == reflection::Int ? Form::kInt : Form::kLong;
}

void PlanEnum(const reflection::Enum& values, FieldPlan& plan) {
  plan.form = FieldPlan::Form::kEnum;
  for (const reflection::EnumVal* value : *values.values()) {
    const std::string& name = plan.enum_names.emplace_back(value->name()->str());
    if (name != "Unset") plan.choices += Cat(plan.choices.empty() ? "" : " ", name);
  }
}

void PlanField(const reflection::Schema& schema, const reflection::Field& field, TablePlans& plans, FieldPlan& plan) {
  using Form = FieldPlan::Form;
  const bool is_vector = field.type()->base_type() == reflection::Vector;
  const bool is_map = AttributeOf(field, "map") != nullptr;
  const reflection::BaseType type = is_vector ? field.type()->element() : field.type()->base_type();
  plan.vtable_offset = field.offset();
  plan.is_list = is_vector && !is_map;
  if (type == reflection::Obj) {
    const std::string table = ShortTableName(*schema.objects()->Get(field.type()->index()));
    plan.table = &plans[table];
    plan.form = table == "IntOrPercent" ? Form::kIntOrPercent : Form::kTable;
    if (is_map)
      plan.form = table == "Amount" ? Form::kAmounts : plan.key == "annotations" ? Form::kAnnotations : Form::kLabels;
  } else if (type == reflection::UByte) {
    PlanEnum(*schema.enums()->Get(field.type()->index()), plan);
  } else {
    plan.form = ScalarFormOf(field, type);
  }
}

TablePlans PlanEveryTable() {
  // The embedded array is not aligned.
  const uint8_t* embedded = fb::ObjectBinarySchema::data();
  const std::vector<uint8_t> bytes(embedded, embedded + fb::ObjectBinarySchema::size());
  const reflection::Schema& schema = *reflection::GetSchema(bytes.data());
  TablePlans plans;
  for (const reflection::Object* table : *schema.objects()) {
    const std::string name = ShortTableName(*table);
    TablePlan& plan = plans[name];
    plan.rule = RuleFor(name);
    for (const reflection::Field* field : *table->fields()) {
      if (!AttributeOf(*field, "derived"))
        PlanField(schema, *field, plans, AddFieldAt(ManifestPathOf(*field), plan.fields));
    }
  }
  return plans;
}

}  // namespace

const TablePlan& PlanFor(std::string_view table) {
  // Never destroyed: a host's thread may be reading while the process exits.
  static const auto* const kPlans = new TablePlans(PlanEveryTable());
  return kPlans->find(table)->second;
}

}  // namespace berth::schema
