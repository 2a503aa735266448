// kubectl's -l syntax.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/manifest/manifest.h"
#include "schema/manifest/names.h"

namespace berth::schema {
namespace {

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<fb::LabelSelectorT> Parse() {
    fb::LabelSelectorT selector;
    if (AtEnd()) return selector;
    do {
      BERTH_RETURN_IF_ERROR(
          ParseRequirement(*selector.match_expressions.emplace_back(std::make_unique<fb::RequirementT>())));
    } while (Take(","));
    if (!AtEnd()) return Expected("a comma");
    return selector;
  }

 private:
  bool AtEnd() {
    rest_ = ToStd(absl::StripLeadingAsciiWhitespace(ToAbsl(rest_)));
    return rest_.empty();
  }

  bool Take(std::string_view token) {
    if (AtEnd() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  absl::Status Refuse(std::string_view cause) const {
    return absl::InvalidArgumentError(Cat("selector ", Quote(text_), ": ", cause));
  }

  absl::Status Expected(std::string_view what) {
    return Refuse(Cat("expected ", what, AtEnd() ? " at the end" : Cat(" before ", Quote(rest_))));
  }

  absl::Status TakeName(const NameForm& form, std::string& name) {
    name = AtEnd() ? std::string_view() : rest_.substr(0, rest_.find_first_of(" \t\r\n,()=!<>"));
    rest_.remove_prefix(name.size());
    if (form.accepts(name)) return absl::OkStatus();
    return name.empty() ? Expected("a label key") : Refuse(Cat(Quote(name), " is not ", form.description));
  }

  absl::Status ParseRequirement(fb::RequirementT& requirement) {
    using fb::Operator;
    const bool absent = Take("!");
    BERTH_RETURN_IF_ERROR(TakeName(kLabelKey, requirement.key));
    if (absent || AtEnd() || rest_.starts_with(',')) {
      requirement.op = absent ? Operator::DoesNotExist : Operator::Exists;
      return absl::OkStatus();
    }
    constexpr std::pair<std::string_view, Operator> kOperators[] = {
        {"==", Operator::In}, {"=", Operator::In},  {"!=", Operator::NotIn},   {">", Operator::Gt},
        {"<", Operator::Lt},  {"in", Operator::In}, {"notin", Operator::NotIn}};
    for (const auto& [token, op] : kOperators) {
      if (!Take(token)) continue;
      requirement.op = op;
      return token.ends_with("in") ? ParseSet(requirement) : ParseValue(requirement);
    }
    return Expected("=, !=, in, notin, < or >");
  }

  absl::Status ParseValue(fb::RequirementT& requirement) {
    std::string& value = requirement.values.emplace_back();
    BERTH_RETURN_IF_ERROR(TakeName(kLabelValue, value));
    int64_t number = 0;
    const bool compares = requirement.op == fb::Operator::Gt || requirement.op == fb::Operator::Lt;
    return compares && !absl::SimpleAtoi(value, &number) ? Refuse("< and > need a whole number") : absl::OkStatus();
  }

  absl::Status ParseSet(fb::RequirementT& requirement) {
    if (!Take("(")) return Expected("(");
    do {
      BERTH_RETURN_IF_ERROR(ParseValue(requirement));
    } while (Take(","));
    return Take(")") ? absl::OkStatus() : Expected(")");
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

absl::StatusOr<fb::LabelSelectorT> ParseLabelSelector(std::string_view text) { return SelectorParser(text).Parse(); }

}  // namespace berth::schema
