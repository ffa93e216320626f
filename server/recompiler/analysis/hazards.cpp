#include "recompiler/analysis/hazards.h"

namespace shaderd {
namespace {

bool have_same_records(Footprint x, Footprint y) { return x.base == y.base && x.stride == y.stride; }

// Whether two lanes may meet there.
bool overlap(Footprint x, Footprint y) {
  return x.stride != 0 && y.stride != 0 && (!have_same_records(x, y) || (x.parts & y.parts) != 0);
}
bool overlap(Record x, Record y) { return x.view && y.view && (x != y || x == kSharedRecord); }

Footprint either(Footprint x, Footprint y) {
  if (x.stride == 0 || y.stride == 0) return x.stride == 0 ? y : x;
  return have_same_records(x, y) ? Footprint{x.base, x.stride, x.parts | y.parts} : kAnywhere;
}
Record either(Record x, Record y) { return overlap(x, y) ? kSharedRecord : x.view ? x : y; }

}  // namespace

template <typename Place>
void Hazards::Pending<Place>::add(const Pending& other) {
  loaded = either(loaded, other.loaded);
  if (other.written == Place{}) return;
  commutes = written == Place{} || commutes == other.commutes ? other.commutes : 0;
  written = either(written, other.written);
}

template <typename Place>
bool Hazards::Pending<Place>::holds_up(const SharedAccess& access, Place place) const {
  if (!access.writes) return overlap(written, place);
  return overlap(loaded, place) ||
         (overlap(written, place) && (commutes == 0 || commutes != access.commutes));
}

bool Hazards::Memory::holds_up(const SharedAccess& access, Record record) const {
  const bool waits_for_record =
      access.writes || record.is_own ? records.holds_up(access, record) : records.written != Record{};
  return waits_for_record && footprints.holds_up(access, access.footprint) &&
         sets.holds_up(access, access.set);
}

void Hazards::Memory::add(const SharedAccess& access, Record record) {
  footprints.add(Pending<Footprint>::of(access, access.footprint));
  records.add(Pending<Record>::of(access, record));
  sets.add(Pending<Record>::of(access, access.set));
}

void Hazards::Memory::add(const Memory& other) {
  footprints.add(other.footprints);
  records.add(other.records);
  sets.add(other.sets);
}

bool Hazards::inside_group(const SharedAccess& access) const {
  return access.slot.view && in_group_.holds_up(access, access.slot);
}

bool Hazards::outside_group(const SharedAccess& access) const {
  if (has_scalar_load_ && access.writes && access.record.view) return true;
  return access.record.view && access.resource < by_resource_.size() &&
         by_resource_[access.resource].holds_up(access, access.record);
}

void Hazards::add(const SharedAccess& access) {
  has_scalar_load_ |= access.is_scalar_load;
  if (access.slot.view) in_group_.add(access, access.slot);
  if (!access.record.view) return;
  if (access.resource >= by_resource_.size()) by_resource_.resize(access.resource + 1);
  by_resource_[access.resource].add(access, access.record);
}

void Hazards::add(const Hazards& other) {
  has_scalar_load_ |= other.has_scalar_load_;
  in_group_.add(other.in_group_);
  if (other.by_resource_.size() > by_resource_.size()) by_resource_.resize(other.by_resource_.size());
  for (size_t i = 0; i < other.by_resource_.size(); ++i) by_resource_[i].add(other.by_resource_[i]);
}

}  // namespace shaderd
