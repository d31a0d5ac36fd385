#include "model/archive.h"

#include <array>
#include <utility>

#include "core/error.h"

namespace gradwood {
namespace {

constexpr std::string_view kMagic = "GRADWOOD";
constexpr size_t kLengthAt = kMagic.size() + sizeof(uint32_t);
constexpr size_t kChecksumSize = sizeof(uint32_t);

uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0xEDB88320U;
      table[byte] = crc;
    }
    return table;
  }();
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes)
    crc = crc >> 8U ^ kTable[(crc ^ static_cast<uint8_t>(byte)) & 0xFFU];
  return ~crc;
}

size_t value_size(uint8_t type) { return type & 0xFU; }

template <class T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Takes `count` values of `size` bytes off the front.
std::string_view take(std::string_view& bytes, uint64_t count, size_t size = 1) {
  if (size == 0 || count > bytes.size() / size) {
    fail("the model file is damaged: an array runs past its end");
  }
  const std::string_view front = bytes.substr(0, static_cast<size_t>(count) * size);
  bytes.remove_prefix(front.size());
  return front;
}

template <class T>
T take_number(std::string_view& bytes) {
  T value;
  const std::string_view front = take(bytes, sizeof value);
  std::memcpy(&value, front.data(), front.size());
  return value;
}

struct Contents {
  uint32_t version;
  std::string_view body;  // between the header and the checksum
};

Contents open_envelope(std::string_view file) {
  if (file.substr(0, kMagic.size()) != kMagic.substr(0, file.size())) {
    fail("this is not a Gradwood model file, or its start is damaged; another library's needs ",
         "from_xgboost or from_lightgbm");
  }
  if (file.size() < kEnvelopeSize) {
    fail("the model file is cut short: it has only ", file.size(), " bytes");
  }
  std::string_view body = file.substr(kMagic.size());
  const auto version = take_number<uint32_t>(body);
  const auto length = take_number<uint64_t>(body);
  std::string_view tail = file.substr(file.size() - kChecksumSize);
  const bool intact =
      take_number<uint32_t>(tail) == crc32(file.substr(0, file.size() - kChecksumSize));
  if (version > kFormatVersion) {
    fail("the model file ", intact ? "" : "is damaged, or ", "comes from a newer Gradwood: its ",
         "format version is ", version, " and this release reads up to ", kFormatVersion,
         "; upgrade Gradwood");
  }
  if (length > file.size()) {
    fail("the model file is cut short: it has ", file.size(), " of its ", length, " bytes");
  }
  if (!intact || length != file.size()) fail("the model file is damaged: its checksum is wrong");
  return {version, body.substr(0, body.size() - kChecksumSize)};
}

}  // namespace

void seal(std::string& file) {
  const uint64_t length = file.size();
  std::memcpy(&file[kLengthAt], &length, sizeof length);
  const uint32_t checksum = crc32({file.data(), file.size() - kChecksumSize});
  std::memcpy(&file[file.size() - kChecksumSize], &checksum, sizeof checksum);
}

ArchiveWriter::ArchiveWriter() : bytes_(kMagic) {
  append(bytes_, kFormatVersion);
  append(bytes_, uint64_t{0});
}

void ArchiveWriter::put(std::string_view name, uint8_t type, uint64_t count, const void* values) {
  append(bytes_, static_cast<uint8_t>(name.size()));
  bytes_.append(name);
  append(bytes_, type);
  append(bytes_, count);
  if (count > 0) bytes_.append(static_cast<const char*>(values), count * value_size(type));
}

void ArchiveWriter::put(const std::string& name, const std::vector<std::string>& texts) {
  std::vector<uint64_t> lengths;
  std::string joined;
  for (const std::string& text : texts) {
    lengths.push_back(text.size());
    joined += text;
  }
  put(name + ".length", lengths);
  put(name + ".utf8", kTypeTag<uint8_t>, joined.size(), joined.data());
}

std::string ArchiveWriter::finish() && {
  bytes_.append(kChecksumSize, '\0');
  seal(bytes_);
  return std::move(bytes_);
}

ArchiveReader::ArchiveReader(std::string_view bytes) {
  auto [version, body] = open_envelope(bytes);
  version_ = version;
  while (!body.empty()) {
    const std::string_view name = take(body, take_number<uint8_t>(body));
    const auto type = take_number<uint8_t>(body);
    arrays_[name] = {type, take(body, take_number<uint64_t>(body), value_size(type))};
  }
}

std::string_view ArchiveReader::find(const std::string& name, uint8_t type) const {
  const auto found = arrays_.find(name);
  if (found == arrays_.end() || found->second.type != type) {
    fail("the model file is damaged: it lacks the array '", name, "'");
  }
  return found->second.bytes;
}

std::vector<std::string> ArchiveReader::get_texts(const std::string& name) const {
  std::string_view joined = find(name + ".utf8", kTypeTag<uint8_t>);
  std::vector<std::string> texts;
  for (const uint64_t length : get<uint64_t>(name + ".length")) {
    texts.emplace_back(take(joined, length));
  }
  return texts;
}

}  // namespace gradwood
