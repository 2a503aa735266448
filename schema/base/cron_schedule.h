// A CronJob's schedule: five fields, or a word such as @daily, or "@every 90m".
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth::schema {

// By its IANA name. An empty name is UTC.
std::optional<absl::TimeZone> FindTimeZone(std::string_view name);

// Times are Unix seconds. A time of day that daylight saving skips does not come, and one that it repeats comes twice.
class CronSchedule {
 public:
  static absl::StatusOr<CronSchedule> Parse(std::string_view text);

  // The first time after `after`. Nothing for a date that never comes, such as 30 February.
  std::optional<int64_t> Next(int64_t after, const absl::TimeZone& zone) const;
  // The last time after `after` and no later than `until`. Its cost does not grow with the number of times between.
  std::optional<int64_t> Latest(int64_t after, int64_t until, const absl::TimeZone& zone) const;

 private:
  struct Field {
    bool has(int64_t value) const { return (bits >> value & 1) != 0; }

    uint64_t bits = 0;
    bool star = false;
  };
  struct Range;

  static absl::Status ParseField(std::string_view text, const Range& range, Field& field);
  bool HasDay(absl::CivilDay day) const;

  Field minutes_, hours_, days_, months_, weekdays_;
  int64_t every_seconds_ = 0;
};

}  // namespace berth::schema
