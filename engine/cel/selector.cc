#include "engine/cel/selector.h"

#include "engine/cel/evaluator.h"
#include "engine/cel/quantities.h"
#include "engine/cel/versions.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

// Shared by all devices.
struct FieldNames {
  Value multiple = Value::String("allowMultipleAllocations");
  Value attributes = Value::String("attributes");
  Value capacity = Value::String("capacity");
  Value driver = Value::String("driver");
};

const FieldNames& Names() {
  static const FieldNames* const names = new FieldNames();
  return *names;
}

absl::Status StatusOfValue(const Value& value) {
  return value.failed() ? absl::InvalidArgumentError(ToAbsl(value.text())) : absl::OkStatus();
}

}  // namespace

struct Device::Fields {
  // `field` is attributes or capacity. An error is returned, and not added.
  absl::Status Add(const Value& field, std::string_view name, Value value) {
    BERTH_RETURN_IF_ERROR(StatusOfValue(value));
    const size_t slash = name.find('/');
    const bool qualified = slash != std::string_view::npos;
    Value domain = qualified ? Value::String(name.substr(0, slash)) : *device.Find(Names().driver);
    Value domains = *device.Find(field);
    const Value* known = domains.Find(domain);
    Value entries = known != nullptr ? *known : Value::Map({});
    // Each map is put back into the one that holds it, to keep its weight right.
    entries.Put(Value::String(qualified ? name.substr(slash + 1) : name), std::move(value));
    domains.Put(std::move(domain), std::move(entries));
    device.Put(field, std::move(domains));
    return absl::OkStatus();
  }

  Value device = Value::Map({});
};

Device::Device(std::string_view driver, bool allow_multiple_allocations) : fields_(std::make_unique<Fields>()) {
  fields_->device.Put(Names().multiple, Value::Bool(allow_multiple_allocations));
  fields_->device.Put(Names().attributes, Value::MapOfDomains());
  fields_->device.Put(Names().capacity, Value::MapOfDomains());
  fields_->device.Put(Names().driver, Value::String(driver));
}

Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

void Device::AddInt(std::string_view name, int64_t value) {
  fields_->Add(Names().attributes, name, Value::Int(value)).IgnoreError();
}

void Device::AddBool(std::string_view name, bool value) {
  fields_->Add(Names().attributes, name, Value::Bool(value)).IgnoreError();
}

void Device::AddString(std::string_view name, std::string_view value) {
  fields_->Add(Names().attributes, name, Value::String(value)).IgnoreError();
}

absl::Status Device::AddVersion(std::string_view name, std::string_view text) {
  return fields_->Add(Names().attributes, name, VersionFromText(text));
}

absl::Status Device::AddCapacity(std::string_view name, std::string_view text) {
  return fields_->Add(Names().capacity, name, QuantityFromText(text));
}

void Device::AddCapacityMilli(std::string_view name, absl::int128 thousandths) {
  fields_->Add(Names().capacity, name, Value::Quantity(thousandths * 1'000'000)).IgnoreError();
}

struct Selector::Program {
  Expr root;
};

absl::StatusOr<Selector> Selector::Compile(std::string_view expression) {
  BERTH_ASSIGN_OR_RETURN(Expr root, Parse(expression));
  BERTH_RETURN_IF_ERROR(Check(expression, root));
  return Selector(std::make_shared<Program>(Program{std::move(root)}));
}

absl::StatusOr<bool> Selector::Matches(const Device& device) const {
  Meter meter(kMaxCost);
  const Value result = Evaluate(program_->root, device.fields_->device, meter);
  if (meter.spent()) return absl::InvalidArgumentError("operation cancelled: actual cost limit exceeded");
  BERTH_RETURN_IF_ERROR(StatusOfValue(result));
  if (result.is(Kind::kBool)) return result.boolean();
  const std::string_view type = NameOf(result.kind());
  return absl::InvalidArgumentError(Cat("CEL result of type ", type, " could not be converted to bool: ",
                                        "unsupported native conversion from ", type, " to 'bool'"));
}

absl::Status CheckVersion(std::string_view text) { return StatusOfValue(VersionFromText(text)); }

}  // namespace berth::cel
