#include "cases/work.h"

#include "shaderd/v1/case.pb.h"

namespace shaderd::cases {

std::vector<Region> regions_of(const v1::Case& test) {
  std::vector<Region> regions;
  const auto add_words = [&](uint64_t address, const auto& words) {
    regions.push_back({address, {reinterpret_cast<const char*>(words.data()), size_t{4} * words.size()}});
  };
  for (const v1::RecompileRequest& request : test.requests()) {
    add_words(request.back().address(), request.back().code());
    add_words(request.shader().address(), request.shader().code());
  }
  for (const v1::MemoryRegion& region : test.memory()) regions.push_back({region.address(), region.data()});
  for (const v1::RecompileRequest& request : test.requests()) {
    for (const v1::MemoryRegion& region : request.memory())
      regions.push_back({region.address(), region.data()});
    add_words(request.user_data_address(), request.back().user_data());
  }
  return regions;
}

std::array<uint32_t, 3> groups_of(const v1::Case& test) {
  const v1::RecompileRequest& request = test.requests(0);
  const v1::ComputeState& state = request.compute();
  std::array<uint32_t, 3> groups{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if (axis < test.dispatch().groups_size()) {
      groups[axis] = test.dispatch().groups(axis);
    } else if (state.partial_groups() && axis < request.dispatch_threads_size()) {
      const uint64_t size = axis < state.group_size_size() ? state.group_size(axis) : 1;
      groups[axis] = static_cast<uint32_t>((request.dispatch_threads(axis) + size - 1) / size);
    }
  }
  return groups;
}

}  // namespace shaderd::cases
