#include "recompiler/analysis/hazards.h"

namespace shaderd {
namespace {

// Whether two lanes may meet there.
bool overlap(Footprint x, Footprint y) {
  return x.stride != 0 && y.stride != 0 && (x.stride != y.stride || (x.dwords & y.dwords) != 0);
}
bool overlap(Record x, Record y) { return x.view && y.view && (x != y || x == kSharedRecord); }

Footprint either(Footprint x, Footprint y) {
  if (x.stride == 0 || y.stride == 0) return x.stride == 0 ? y : x;
  return x.stride == y.stride ? Footprint{x.stride, x.dwords | y.dwords} : kAnywhere;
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

bool Hazards::inside_group(const SharedAccess& access) const {
  return in_group_.holds_up(access, access.footprint) && slots_.holds_up(access, access.slot) &&
         sets_in_group_.holds_up(access, access.set);
}

// A load waits for any store, unless it is proved that each lane's record is its own.
bool Hazards::outside_group(const SharedAccess& access) const {
  if (!access.record.view || access.resource >= by_resource_.size()) return false;
  const auto& [records, sets] = by_resource_[access.resource];
  if (!sets.holds_up(access, access.set)) return false;
  return access.writes || access.record.is_own ? records.holds_up(access, access.record)
                                               : records.written != Record{};
}

void Hazards::add(const SharedAccess& access) {
  in_group_.add(Pending<Footprint>::of(access, access.footprint));
  slots_.add(Pending<Record>::of(access, access.slot));
  if (access.slot.view) sets_in_group_.add(Pending<Record>::of(access, access.set));
  if (!access.record.view) return;
  if (access.resource >= by_resource_.size()) by_resource_.resize(access.resource + 1);
  by_resource_[access.resource].records.add(Pending<Record>::of(access, access.record));
  by_resource_[access.resource].sets.add(Pending<Record>::of(access, access.set));
}

void Hazards::add(const Hazards& other) {
  in_group_.add(other.in_group_);
  slots_.add(other.slots_);
  sets_in_group_.add(other.sets_in_group_);
  if (other.by_resource_.size() > by_resource_.size()) by_resource_.resize(other.by_resource_.size());
  for (size_t i = 0; i < other.by_resource_.size(); ++i) {
    by_resource_[i].records.add(other.by_resource_[i].records);
    by_resource_[i].sets.add(other.by_resource_[i].sets);
  }
}

}  // namespace shaderd
