#include "schema/base/cron_schedule.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>
#include <vector>

#include "schema/base/scalars.h"
#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

constexpr std::pair<std::string_view, std::string_view> kScheduleWords[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"}};
// Eight years may pass between one 29 February and the next.
constexpr int64_t kLongestGapSeconds = int64_t{9} * 366 * 86'400;

}  // namespace

struct CronSchedule::Range {
  std::optional<int> ValueOf(std::string_view text) const {
    const size_t at = text.size() == 3 ? names.find(absl::AsciiStrToLower(ToAbsl(text))) : std::string_view::npos;
    if (at != std::string_view::npos && at % 3 == 0) return least + static_cast<int>(at / 3);
    int value = 0;
    return absl::SimpleAtoi(ToAbsl(text), &value) && value >= least && value <= most ? std::optional(value)
                                                                                     : std::nullopt;
  }

  std::string_view what;
  int least;
  int most;
  // Three letters for each value.
  std::string_view names;
};

std::optional<absl::TimeZone> FindTimeZone(std::string_view name) {
  // Abseil would take a path for a name too, and "localtime" for whatever the system is set to.
  const bool plain = !name.starts_with('/') && name != "localtime" && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '/' || c == '_' || c == '-' || c == '+';
  });
  absl::TimeZone zone = absl::UTCTimeZone();
  return name.empty() || (plain && absl::LoadTimeZone(ToAbsl(name), &zone)) ? std::optional(zone) : std::nullopt;
}

absl::Status CronSchedule::ParseField(std::string_view text, const Range& range, Field& field) {
  for (const absl::string_view piece : absl::StrSplit(ToAbsl(text), ',')) {
    const std::string_view item = ToStd(piece);
    const size_t slash = item.find('/');
    const std::string_view span = item.substr(0, slash);
    const size_t dash = span.find('-');
    const bool star = span == "*" || span == "?";
    const bool stepped = slash != std::string_view::npos;
    const std::optional<int> first = star ? range.least : range.ValueOf(span.substr(0, dash));
    const std::optional<int> last = dash != std::string_view::npos ? range.ValueOf(span.substr(dash + 1))
                                    : star || stepped              ? range.most
                                                                   : first;
    int step = 1;
    if (!first || !last || *first > *last ||
        (stepped && (!absl::SimpleAtoi(ToAbsl(item.substr(slash + 1)), &step) || step < 1))) {
      return absl::InvalidArgumentError(Cat(Quote(item), " is not ", range.what, " from ", range.least, " to ",
                                            range.most, ", or a range of them with a step of 1 or more"));
    }
    for (int64_t value = *first; value <= *last; value += step) field.bits |= uint64_t{1} << value;
    field.star |= star && step == 1;
  }
  return absl::OkStatus();
}

absl::StatusOr<CronSchedule> CronSchedule::Parse(std::string_view text) {
  if (text.find("TZ=") != std::string_view::npos) {
    return absl::InvalidArgumentError("must not name a time zone; use spec.timeZone");
  }
  CronSchedule schedule;
  if (constexpr std::string_view kEvery = "@every "; text.starts_with(kEvery)) {
    BERTH_ASSIGN_OR_RETURN(const int64_t every_ms, ParseDurationMs(text.substr(kEvery.size())));
    schedule.every_seconds_ = std::max<int64_t>(every_ms / 1000, 1);
    return schedule;
  }
  for (const auto& [word, meaning] : kScheduleWords) {
    if (text == word) text = meaning;
  }
  const std::vector<std::string> fields = absl::StrSplit(ToAbsl(text), absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  if (fields.size() != 5) {
    return absl::InvalidArgumentError(
        Cat(Quote(text), " must have five fields (minute, hour, day, month, weekday), or be a word such as @daily"));
  }
  BERTH_RETURN_IF_ERROR(ParseField(fields[0], {"a minute", 0, 59}, schedule.minutes_));
  BERTH_RETURN_IF_ERROR(ParseField(fields[1], {"an hour", 0, 23}, schedule.hours_));
  BERTH_RETURN_IF_ERROR(ParseField(fields[2], {"a day", 1, 31}, schedule.days_));
  BERTH_RETURN_IF_ERROR(
      ParseField(fields[3], {"a month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}, schedule.months_));
  BERTH_RETURN_IF_ERROR(ParseField(fields[4], {"a weekday", 0, 6, "sunmontuewedthufrisat"}, schedule.weekdays_));
  return schedule;
}

// If both the day and the weekday are restricted, either is enough.
bool CronSchedule::HasDay(absl::CivilDay day) const {
  const bool by_date = days_.has(day.day());
  const bool by_weekday = weekdays_.has((static_cast<int>(absl::GetWeekday(day)) + 1) % 7);
  return months_.has(day.month()) && (days_.star || weekdays_.star ? by_date && by_weekday : by_date || by_weekday);
}

std::optional<int64_t> CronSchedule::Next(int64_t after, const absl::TimeZone& zone) const {
  if (every_seconds_ != 0) return after + every_seconds_;
  for (int64_t time = after + 1; time < after + kLongestGapSeconds;) {
    const absl::CivilSecond local = zone.At(absl::FromUnixSeconds(time)).cs;
    const absl::CivilDay day(local);
    if (!HasDay(day)) {
      // Short of midnight by what a change of the clocks could take out of the day.
      const int64_t to_hour = absl::CivilSecond(absl::CivilHour(local) + 1) - local;
      time += std::max<int64_t>(absl::CivilSecond(day + 1) - local - 7200, std::min<int64_t>(to_hour, 1800));
    } else if (local.second() == 0 && hours_.has(local.hour()) && minutes_.has(local.minute())) {
      return time;
    } else {
      time += 60 - local.second();
    }
  }
  return std::nullopt;
}

std::optional<int64_t> CronSchedule::Latest(int64_t after, int64_t until, const absl::TimeZone& zone) const {
  std::optional<int64_t> latest = Next(after, zone);
  if (!latest || *latest > until) return std::nullopt;
  if (every_seconds_ != 0) return until - (until - after) % every_seconds_;
  // Bisects. No time is after `high` and no later than `until`.
  for (int64_t high = until; *latest < high;) {
    const int64_t middle = *latest + (high - *latest) / 2;
    if (const std::optional<int64_t> next = Next(middle, zone); next && *next <= until) {
      latest = next;
    } else {
      high = middle;
    }
  }
  return latest;
}

}  // namespace berth::schema
