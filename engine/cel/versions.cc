#include "engine/cel/versions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/cel/library.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

bool IsNumeric(absl::string_view text) { return std::ranges::all_of(text, absl::ascii_isdigit); }
bool HasLeadingZero(absl::string_view text) { return text.size() > 1 && text[0] == '0'; }
std::string QuotedPart(absl::string_view text) { return schema::Quote(ToStd(text)); }

// Cuts off what follows the first `mark`, if there is one.
std::optional<absl::string_view> CutAt(absl::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == absl::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

// These give an error's text, or an empty string.

std::string ReadVersionNumber(absl::string_view text, std::string_view name, uint64_t& number) {
  if (!IsNumeric(text)) {
    return Cat("Invalid character(s) found in ", absl::AsciiStrToLower(ToAbsl(name)), " number ", QuotedPart(text));
  }
  if (HasLeadingZero(text)) return Cat(name, " number must not contain leading zeroes ", QuotedPart(text));
  if (absl::SimpleAtoi(text, &number)) return "";
  return Cat("strconv.ParseUint: parsing ", QuotedPart(text),
             text.empty() ? ": invalid syntax" : ": value out of range");
}

std::string CheckIdentifiers(absl::string_view text, std::string_view name) {
  for (const absl::string_view part : absl::StrSplit(text, '.')) {
    if (part.empty()) return Cat(name, " is empty");
    if (!std::ranges::all_of(part, [](char c) { return absl::ascii_isalnum(c) || c == '-'; })) {
      return Cat("Invalid character(s) found in ", absl::AsciiStrToLower(ToAbsl(name)), " ", QuotedPart(part));
    }
    if (name == "Prerelease" && IsNumeric(part) && HasLeadingZero(part)) {
      return Cat("Numeric PreRelease version must not contain leading zeroes ", QuotedPart(part));
    }
  }
  return "";
}

// Allows a leading "v", leading zeroes, and a missing minor or patch number.
Value VersionFromLooseText(std::string_view text) {
  std::vector<std::string> parts = absl::StrSplit(absl::StripPrefix(ToAbsl(text), "v"), absl::MaxSplits('.', 2));
  for (std::string& part : parts) {
    if (part.size() < 2) continue;
    part.erase(0, part.find_first_not_of('0'));
    if (part.empty() || !absl::ascii_isdigit(part[0])) part.insert(0, "0");
  }
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string::npos) {
    return Value::Error("short version cannot contain PreRelease/Build meta data");
  }
  parts.resize(3, "0");
  return VersionFromText(absl::StrJoin(parts, "."));
}

Value ToVersion(const Call& call) {
  return call.size() > 1 && call[1].boolean() ? VersionFromLooseText(call[0].text()) : VersionFromText(call[0].text());
}

template <size_t index>
Value VersionNumber(const Call& call) {
  return Value::Int(static_cast<int64_t>(call[0].version().numbers[index]));
}

// Numbers come before words, and are in numeric order.
std::strong_ordering CompareIdentifiers(absl::string_view left, absl::string_view right) {
  if (IsNumeric(left) != IsNumeric(right)) return IsNumeric(right) <=> IsNumeric(left);
  if (IsNumeric(left) && left.size() != right.size()) return left.size() <=> right.size();
  return left.compare(right) <=> 0;
}

}  // namespace

Value VersionFromText(std::string_view text) {
  if (text.empty()) return Value::Error("Version string empty");
  std::vector<absl::string_view> parts = absl::StrSplit(ToAbsl(text), absl::MaxSplits('.', 2));
  if (parts.size() != 3) return Value::Error("No Major.Minor.Patch elements found");
  const std::optional<absl::string_view> build = CutAt(parts[2], '+');
  const std::optional<absl::string_view> prerelease = CutAt(parts[2], '-');
  Version version;
  std::string error = ReadVersionNumber(parts[0], "Major", version.numbers[0]);
  if (error.empty()) error = ReadVersionNumber(parts[1], "Minor", version.numbers[1]);
  if (error.empty()) error = ReadVersionNumber(parts[2], "Patch", version.numbers[2]);
  if (error.empty() && prerelease) error = CheckIdentifiers(*prerelease, "Prerelease");
  if (error.empty() && build) error = CheckIdentifiers(*build, "Build meta data");
  if (!error.empty()) return Value::Error(error);
  if (prerelease) version.prerelease = std::string(*prerelease);
  return Value::Semver(std::move(version));
}

std::strong_ordering CompareVersions(const Version& left, const Version& right) {
  for (size_t i = 0; i < std::size(left.numbers); ++i) {
    if (left.numbers[i] != right.numbers[i]) return left.numbers[i] <=> right.numbers[i];
  }
  // A release comes after its prereleases.
  if (left.prerelease.empty() || right.prerelease.empty()) return left.prerelease.empty() <=> right.prerelease.empty();
  const std::vector<absl::string_view> ours = absl::StrSplit(left.prerelease, '.');
  const std::vector<absl::string_view> theirs = absl::StrSplit(right.prerelease, '.');
  return std::lexicographical_compare_three_way(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                                                CompareIdentifiers);
}

void AddVersions(Library& library) {
  for (const std::string_view parameters : {"(string)", "(string, bool)"}) {
    library.Function(Cat("semver", parameters, " semver"), ToVersion);
    library.Function(Cat("isSemver", parameters, " bool"),
                     [](const Call& call) { return Value::Bool(!ToVersion(call).failed()); });
  }
  library.Method("major(semver) int", VersionNumber<0>);
  library.Method("minor(semver) int", VersionNumber<1>);
  library.Method("patch(semver) int", VersionNumber<2>);
  AddComparisonMethods(library, "semver");
}

}  // namespace berth::cel
