// MinGW's C++ library widens a narrow path with mbrtowc, to which its C runtime gives no UTF-8 locale. The
// linker puts this in that one's place, so that a program's paths are UTF-8, as the manifest makes them for
// MSVC.

#include <windows.h>

#include <bit>
#include <cwchar>
#include <utility>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" size_t __wrap_mbrtowc(wchar_t* out, const char* text, size_t size, mbstate_t* low_surrogate) {
  constexpr auto kInvalid = static_cast<size_t>(-1), kIncomplete = static_cast<size_t>(-2);
  // Each call gives one unit and has to take a byte, so a pair's last byte waits for the second call.
  if (*low_surrogate != 0) {
    *out = static_cast<wchar_t>(std::exchange(*low_surrogate, 0));
    return 1;
  }
  if (size == 0) return kIncomplete;
  const int length =
      static_cast<unsigned char>(*text) < 0x80 ? 1 : std::countl_one(static_cast<unsigned char>(*text));
  if (size < static_cast<size_t>(length)) return kIncomplete;
  wchar_t units[2]{};
  const int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, length, units, 2);
  if (count == 0) return kInvalid;
  *out = units[0];
  *low_surrogate = units[1];
  return *out == 0 ? 0 : length - (count - 1);
}
