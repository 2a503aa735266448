// Reads any table of objects.fbs from a tree, by its plan, and checks it.
#pragma once

#include <memory>
#include <vector>

#include "schema/manifest/checker.h"
#include "schema/manifest/plan.h"
#include "schema/objects_generated.h"

namespace berth::schema {

using Labels = std::vector<std::unique_ptr<fb::LabelT>>;
using Amounts = std::vector<std::unique_ptr<fb::AmountT>>;

// The value, or null. `labels` is sorted by key.
const std::string* FindLabel(const Labels& labels, std::string_view key);

class Mapper {
 public:
  explicit Mapper(Checker& checker) : checker_(checker) {}

  Checker& checker() { return checker_; }

  // `table` is the name of `Native`'s table. The caller reads `except`, a value below `from`, in its own way.
  template <typename Native>
  void Read(std::string_view table, const Value& from, Native& into, const Value* except = nullptr) {
    builder_.Clear();
    except_ = except;
    checker_.AsApiServer(
        [&] { Finished<typename Native::TableType>(BuildTable(PlanFor(table), from))->UnPackTo(&into); });
  }

  // Kubernetes reads `cpu: null` as zero, and so does this, unless told otherwise.
  void set_null_amounts_are_absent(bool absent) { null_amounts_are_absent_ = absent; }

  Labels ReadLabels(const Value& from);
  Amounts ReadAmounts(const Value& from);

 private:
  // An offset into the builder, or a scalar.
  using Built = int64_t;
  struct BuiltField {
    const FieldPlan* plan;
    Built value;
  };

  template <typename Root>
  const Root* Finished(Built root) {
    builder_.Finish(flatbuffers::Offset<Root>(root));
    return flatbuffers::GetRoot<Root>(builder_.GetBufferPointer());
  }

  Built BuildTable(const TablePlan& plan, const Value& from);
  void BuildFields(const std::vector<FieldPlan>& fields, const TableRule& rule, const Value& from);
  void AddToTable(const BuiltField& field);
  Built BuildList(const FieldPlan& plan, const Value& from);
  Built BuildValue(const FieldPlan& plan, const Value& from);
  Built BuildIntOrPercent(const Value& from);
  Built BuildMap(FieldPlan::Form form, const Value& from);
  Built BuildAmount(const Value& member);
  Built BuildString(std::string_view text) { return builder_.CreateString(text.data(), text.size()).o; }
  Built EndVectorFrom(size_t first);
  void NoteUnreadField(const std::vector<FieldPlan>& fields, const TableRule& rule, const Value& parent,
                       const Value& member);

  Checker& checker_;
  flatbuffers::FlatBufferBuilder builder_;
  const Value* except_ = nullptr;
  bool null_amounts_are_absent_ = false;
  // FlatBuffers builds children before their parent. These stacks hold the built children until the parent is begun.
  std::vector<BuiltField> fields_;
  std::vector<flatbuffers::Offset<void>> elements_;
  std::vector<const Value*> sorted_;
};

}  // namespace berth::schema
