// Timestamps and durations. There is no way to ask for the time of day.
#include <absl/time/civil_time.h>

#include "engine/cel/library.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

Value CheckedTimestamp(absl::Time time) {
  const int64_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  return year >= 1 && year <= 9999 ? Value::Timestamp(time) : Value::Error("timestamp overflow");
}

Value DurationOf(absl::Duration duration) {
  const int64_t nanos = absl::ToInt64Nanoseconds(duration);
  const bool saturated = absl::AbsDuration(duration - absl::Nanoseconds(nanos)) >= absl::Nanoseconds(1);
  return saturated ? Value::Error("integer overflow") : Value::Duration(nanos);
}

absl::Duration LengthOf(const Value& duration) { return absl::Nanoseconds(duration.integer()); }

Value StringToTimestamp(const Call& call) {
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, ToAbsl(call[0].text()), &time, nullptr)) return CheckedTimestamp(time);
  return Value::Error("type conversion error from 'string' to 'google.protobuf.Timestamp'");
}

Value StringToDuration(const Call& call) {
  absl::Duration duration;
  if (absl::ParseDuration(ToAbsl(call[0].text()), &duration)) return DurationOf(duration);
  return Value::Error("type conversion error from 'string' to 'google.protobuf.Duration'");
}

// A named zone would make a decision depend on the machine's files, so only offsets are known.
std::optional<absl::Duration> OffsetOfZone(std::string_view zone) {
  if (zone == "UTC") return absl::ZeroDuration();
  const bool west = zone.starts_with('-');
  if (west || zone.starts_with('+')) zone.remove_prefix(1);
  absl::Time clock;
  if (!absl::ParseTime("%H:%M", ToAbsl(zone), &clock, nullptr)) return std::nullopt;
  if (clock == absl::InfiniteFuture() || clock == absl::InfinitePast()) return std::nullopt;
  return west ? absl::UnixEpoch() - clock : clock - absl::UnixEpoch();
}

enum class TimePart { kYear, kMonth, kDayOfYear, kDayOfMonth, kDate, kWeekday, kHour, kMinute, kSecond, kMillisecond };

int64_t PartOfTime(absl::Time time, TimePart part) {
  const absl::TimeZone::CivilInfo info = absl::UTCTimeZone().At(time);
  const absl::CivilSecond civil = info.cs;
  // In the order of TimePart. CEL counts from 0, except for the year and getDate, and its week starts on Sunday.
  const int64_t parts[] = {civil.year(),
                           civil.month() - 1,
                           absl::GetYearDay(civil) - 1,
                           civil.day() - 1,
                           civil.day(),
                           (static_cast<int>(absl::GetWeekday(civil)) + 1) % 7,
                           civil.hour(),
                           civil.minute(),
                           civil.second(),
                           absl::ToInt64Milliseconds(info.subsecond)};
  return parts[static_cast<int>(part)];
}

template <TimePart part>
void AddTimeGetter(Library& library, std::string_view name) {
  const Implementation get = [](const Call& call) {
    const std::optional<absl::Duration> offset = OffsetOfZone(call.size() > 1 ? call[1].text() : "UTC");
    if (!offset)
      return Value::Error(Cat("unknown time zone ", call[1].text(), "; use UTC or an offset such as +01:00"));
    return Value::Int(PartOfTime(call[0].time() + *offset, part));
  };
  library.Method(Cat(name, "(timestamp) int"), get);
  library.Method(Cat(name, "(timestamp, string) int"), get);
}

template <int64_t nanos_per_unit>
Value WholeUnits(const Call& call) {
  return Value::Int(call[0].integer() / nanos_per_unit);
}

}  // namespace

void AddTimes(Library& library) {
  library.Function("duration(string) duration", StringToDuration);
  library.Function("timestamp(string) timestamp", StringToTimestamp);
  library.Function("timestamp(int) timestamp",
                   [](const Call& call) { return CheckedTimestamp(absl::FromUnixSeconds(call[0].integer())); });
  library.Function("_+_(timestamp, duration) timestamp",
                   [](const Call& call) { return CheckedTimestamp(call[0].time() + LengthOf(call[1])); });
  library.Function("_+_(duration, timestamp) timestamp",
                   [](const Call& call) { return CheckedTimestamp(call[1].time() + LengthOf(call[0])); });
  library.Function("_-_(timestamp, duration) timestamp",
                   [](const Call& call) { return CheckedTimestamp(call[0].time() - LengthOf(call[1])); });
  library.Function("_-_(timestamp, timestamp) duration",
                   [](const Call& call) { return DurationOf(call[0].time() - call[1].time()); });
  AddTimeGetter<TimePart::kYear>(library, "getFullYear");
  AddTimeGetter<TimePart::kMonth>(library, "getMonth");
  AddTimeGetter<TimePart::kDayOfYear>(library, "getDayOfYear");
  AddTimeGetter<TimePart::kDayOfMonth>(library, "getDayOfMonth");
  AddTimeGetter<TimePart::kDate>(library, "getDate");
  AddTimeGetter<TimePart::kWeekday>(library, "getDayOfWeek");
  AddTimeGetter<TimePart::kHour>(library, "getHours");
  AddTimeGetter<TimePart::kMinute>(library, "getMinutes");
  AddTimeGetter<TimePart::kSecond>(library, "getSeconds");
  AddTimeGetter<TimePart::kMillisecond>(library, "getMilliseconds");
  library.Method("getHours(duration) int", WholeUnits<3'600'000'000'000>);
  library.Method("getMinutes(duration) int", WholeUnits<60'000'000'000>);
  library.Method("getSeconds(duration) int", WholeUnits<1'000'000'000>);
  library.Method("getMilliseconds(duration) int", WholeUnits<1'000'000>);
}

}  // namespace berth::cel
