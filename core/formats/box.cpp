#include "core/formats/box.h"

#include "core/formats/bytes.h"
#include "core/formats/metadata/meter.h"

namespace imgfilt {

std::vector<Box> list_boxes(const InputFile& file, std::uint64_t begin, std::uint64_t end) {
  std::vector<Box> boxes;
  while (begin + 8 <= end) {
    const std::string head = file.read_up_to(begin, 16);
    const std::uint32_t stated = load_big(head, 0, 4);
    const std::uint64_t head_bytes = stated == 1 ? 16 : 8;
    const std::uint64_t size = stated == 1   ? load_number(head, 8, 8, true)
                               : stated == 0 ? end - begin
                                             : stated;
    const std::string type = head.substr(4, 4);
    if (size < head_bytes || size > end - begin || readable(type) != type) break;
    check_piece_count(boxes.size() + 1);
    boxes.push_back({type, begin + head_bytes, begin + size});
    begin += size;
  }
  return boxes;
}

}  // namespace imgfilt
