#include "engine/packing/needs.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "schema/base/text.h"

namespace berth::packing {

std::optional<Need> Need::FromSubject(std::string_view subject) {
  const std::vector<std::string> words = absl::StrSplit(ToAbsl(subject), ' ');
  const auto read = [&](size_t index, int64_t& number) {
    return absl::SimpleAtoi(words[index], &number) && number >= 0;
  };
  Need need;
  if (words.size() < 4 || words.size() % 2 != 0 || !read(0, need.cpu) || !read(1, need.memory) ||
      !read(2, need.count) || need.count == 0) {
    return std::nullopt;
  }
  need.resource = words[3];
  for (size_t i = 4; i < words.size(); i += 2) {
    if (!read(i + 1, need.capacity.emplace_back(words[i], 0).second)) return std::nullopt;
  }
  return need;
}

std::string Need::Subject() const {
  std::string subject = Cat(cpu, " ", memory, " ", count, " ", resource);
  for (const auto& [name, amount] : capacity) subject += Cat(" ", name, " ", amount);
  return subject;
}

}  // namespace berth::packing
