#pragma once

#include "recompiler/analysis/shared_accesses.h"

namespace shaderd {

// The accesses that no barrier has followed yet, and whether another lane's access may have to wait for them.
class Hazards {
 public:
  bool inside_group(const SharedAccess& access) const;
  bool outside_group(const SharedAccess& access) const;
  bool hold_up(const SharedAccess& access) const { return inside_group(access) || outside_group(access); }

  void add(const SharedAccess& access);
  void add(const Hazards& other);

  bool operator==(const Hazards&) const = default;

 private:
  // Place is a Footprint or a Record.
  template <typename Place>
  struct Pending {
    Place loaded;
    Place written;
    uint32_t commutes = 0;  // what all those writes have in common

    static Pending of(const SharedAccess& access, Place place) {
      return access.writes ? Pending{{}, place, access.commutes} : Pending{place, {}};
    }
    void add(const Pending& other);
    bool holds_up(const SharedAccess& access, Place place) const;
    bool operator==(const Pending&) const = default;
  };

  // Each way to tell places apart may show by itself that lanes do not meet.
  struct Memory {
    Pending<Footprint> footprints;
    Pending<Record> records;
    Pending<Record> sets;

    bool holds_up(const SharedAccess& access, Record record) const;
    void add(const SharedAccess& access, Record record);
    void add(const Memory& other);
    bool operator==(const Memory&) const = default;
  };

  Memory in_group_;
  Vector<Memory> by_resource_;
  bool has_scalar_load_ = false;
};

}  // namespace shaderd
