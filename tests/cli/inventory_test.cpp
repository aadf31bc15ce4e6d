// JPEG, PNG, Netpbm and the metadata that formats share: all is carried over, made true again, or named.

#include "tests/cli/inventory.h"

namespace imgfilt::test {
namespace {

TEST_CASE("segments, chunks and comments that are not understood stay in their own format") {
  check_carried(small_jpeg({{"\xe1", "FLIR\0\1\0\0temperatures"s}}), "temperatures", "thermal data");
  check_carried(small_jpeg({{"\xe6", "GoPro\0settings"s}}), "settings", "APP6 segment (GoPro)");
  check_carried(small_jpeg({{"\xed", "Photoshop 3.0\0"s + photoshop_resource(2000, "an outline")}}),
                "an outline", "paths");
  check_carried(png_with_chunks({{"sCAL",
                                  "\1"
                                  "0.25\0"
                                  "0.5"s}}),
                "sCAL\1"
                "0.25",
                "sCAL");
  check_carried(png_with_chunks({{"prVt", "safe to copy"}}), "safe to copy", "prVt");
  check_carried("P5\n# exposure 3 s\n1 1\n255\na", "# exposure 3 s\n", "comments");
}

TEST_CASE("what cannot be carried is named, and is not lost in place if it is a picture or a measurement") {
  check_lost(small_jpeg() + "a reading", "9 trailing bytes", true);
  check_lost(png_with_chunks({}) + "a reading", "9 trailing bytes", true);
  check_lost("P5 1 1 255\na a reading", "10 trailing bytes", true);
  check_lost(small_jpeg({{"\xe4", "PREV" + small_jpeg()}}), "unfiltered picture", true);
  check_lost(small_jpeg({{"\xeb", "JP\0\1\0\0\0\1\0\0\0\x10jumb"s}}), "content credentials", false);
  check_lost(small_jpeg({xmp_of("<a/>"), xmp_of("<b/>")}), "second XMP", false);
  std::string late = small_jpeg();
  check_lost(late.insert(late.size() - 2, "\xff\xfe\0\6late"s), "follow the start", true);
  check_lost(png_with_chunks({{"prVT", "tied to the pixels"}}), "prVT", true);
  check_lost(png_with_chunks({{"iCCP", "name\0\0not deflated"s}}), "ICC profile is damaged", false);
  check_lost(png_with_chunks({{"pCAL", "height"}}), "pCAL", true, {"-f", "u16"});
  check_lost(png_with_chunks({{"pCAL", "height"}}), "pCAL", true, {"-f", "sobel"});
  check_lost(png_with_chunks({{"oFFs", "123456789"}, {"eXIf", make_exif(6)}}), "oFFs", true);
  check_lost(small_jpeg({{"\xe1", "FLIR\0\1\0\0temperatures"s}}), "thermal data", true,
             {"-f", "copy", "--strip"});
}

TEST_CASE("XMP stops announcing what is gone, under any prefix and in either form") {
  const Workspace here;
  const std::string kept = R"(<d dc:title="hdrgm: a title" xmlns:dc="http://purl.org/dc/elements/1.1/")";
  const Converted result = convert(
      here,
      small_jpeg({xmp_of(
          kept +
          R"( xmlns:c="http://ns.google.com/photos/1.0/camera/" c:MotionPhoto="1" hdrgm:Version='1>0'>)"
          R"(<Container:Directory><Container:Item/></Container:Directory><xmp:Thumbnails a="/>">x</xmp:Thumbnails></d>)")}),
      "jpg");
  CHECK(here.load("out.jpg").header.metadata.xmp == kept + "/>");
  CHECK_THAT(result.warnings, ContainsSubstring("video") && ContainsSubstring("gain map"));

  const auto extended = [](const std::string& packet) {
    return small_jpeg({xmp_of(R"(<d xmpNote:HasExtendedXMP="1"/>)"),
                       {"\xe1", "http://ns.adobe.com/xmp/extension/\0"s + std::string(40, '0') + packet}});
  };
  check_lost(extended(R"(<d xmlns:GImage="http://ns.google.com/photos/1.0/image/" GImage:Data="sharp"/>)"),
             "unfiltered original", true);
  CHECK_THAT(here.read("out.jpg"), !ContainsSubstring("sharp"));
  CHECK_THAT(convert(here, extended("<history/>"), "jpg").bytes,
             ContainsSubstring("<history/>") && ContainsSubstring("HasExtended"));
  CHECK_THAT(convert(here, extended("<history/>"), "png").bytes, !ContainsSubstring("HasExtended"));
}

TEST_CASE("the option --strip-location leaves no trace of the position, and all else") {
  const Workspace here;
  const std::string jpeg = small_jpeg(
      {exif_of({text_field(TIFFTAG_MODEL, kCamera),
                pointer_field(kGpsDirectory, {text_field(18, "the datum")}), text_field(40091, "a title")}),
       xmp_of(
           R"(<rdf:Description exif:GPSLatitude="48,51N" drone-dji:GpsLongitude="+2.35" dc:title="Paris"/>)")});
  for (const std::string extension : {"jpg", "png", "tif"}) {
    CHECK_THAT(convert(here, jpeg, extension).bytes, ContainsSubstring("the datum"));
    const Converted result = convert(here, jpeg, extension, {"-f", "copy", "--strip-location", "--strict"});
    CHECK_THAT(result.bytes, !ContainsSubstring("the datum") && !ContainsSubstring("48,51") &&
                                 !ContainsSubstring("+2.35") && ContainsSubstring("Paris"));
    const std::string exif = here.load("out." + extension).header.metadata.exif;
    CHECK(value_in(exif, 40091) == "a title\0"s);
    CHECK(find_field(DirectoryReader(exif).entries(8), kGpsDirectory) == nullptr);
  }
}

TEST_CASE("copies of the position and of the thumbnail go too") {
  const Workspace here;
  const Words options{"-f", "copy", "--strip-location"};
  CHECK_THAT(convert(here, png_with_chunks({{"tEXt", "EXIF_GPSLatitude\0(48)"s}}), "png", options).bytes,
             !ContainsSubstring("(48)"));
  const std::string items = R"(<Item name="EXIF_GPSLatitude">(48)</Item><Item name="EXIF_Make">Mine</Item>)";
  CHECK_THAT(convert(here, raw_tiff({{{text_field(42112, items)}}}), "tif", options).bytes,
             !ContainsSubstring("(48)") && ContainsSubstring("Mine"));
  // Resource 040c is the thumbnail, and 0404 the captions.
  const std::string resources =
      "Raw profile type 8bim\0\n8bim\n28\n3842494d040c000000000002aaaa3842494d0404000000000002bbbb\n"s;
  CHECK_THAT(convert(here, png_with_chunks({{"tEXt", resources}}), "png").bytes,
             !ContainsSubstring("aaaa") && ContainsSubstring("14\n3842494d0404000000000002bbbb"));
}

TEST_CASE("places in the picture follow it upright, or are named as lost") {
  const Workspace here;
  const Chunk exif = exif_of({short_field(TIFFTAG_ORIENTATION, {6}),
                              pointer_field(kExifDirectory, {short_field(37396, {15, 1, 4, 2})})});
  CHECK_THAT(convert(here, small_jpeg({exif, xmp_of("<d><mwg-rs:Regions/></d>")}), "tif").warnings,
             ContainsSubstring("regions"));
  CHECK(find_field(fields_in(here.read("out.tif")), kExifDirectory)->children.at(0).numbers() ==
        std::vector<std::uint64_t>{6, 15, 2, 4});
}

TEST_CASE("the option --strip keeps EXIF's word that the colours are Adobe RGB") {
  const Workspace here;
  const auto stripped = [&](std::uint64_t space, const std::string& index) {
    const Field details =
        pointer_field(kExifDirectory, {short_field(40961, {space}), text_field(42033, "serial"),
                                       pointer_field(kInteroperabilityDirectory, {text_field(1, index)})});
    return convert(here, small_jpeg({exif_of({text_field(TIFFTAG_MODEL, kCamera), details})}), "jpg",
                   {"-f", "copy", "--strip"})
        .bytes;
  };
  CHECK_THAT(stripped(65535, "R03"),
             ContainsSubstring("R03") && !ContainsSubstring("serial") && !ContainsSubstring(kCamera));
  CHECK_THAT(stripped(1, "R98"), !ContainsSubstring("Exif"));
}

/// Big-endian EXIF whose first directory has only a pointer to one field, the value of which is at offset 44.
Chunk big_endian_exif(int tag, const std::string& value) {
  const auto directory = [](int code, int type, std::size_t count, int offset) {
    return big_bytes(1, 2) + big_bytes(code, 2) + big_bytes(type, 2) + big_bytes(count, 4) +
           big_bytes(offset, 4) + big_bytes(0, 4);
  };
  return {"\xe1", "Exif\0\0MM\0*\0\0\0\x08"s + directory(kExifDirectory, 4, 1, 26) +
                      directory(tag, 7, value.size(), 44) + value};
}

TEST_CASE("text and maker notes read the same once big-endian EXIF is part of a TIFF") {
  const Workspace here;
  CHECK_THAT(convert(here, small_jpeg({big_endian_exif(37510, "UNICODE\0\0H\0i"s)}), "tif").bytes,
             ContainsSubstring("UNICODE\0H\0i\0"s));

  const auto note_with = [](int offset) {
    return big_bytes(1, 2) + big_bytes(7, 2) + big_bytes(3, 2) + big_bytes(3, 4) + big_bytes(offset, 4) +
           big_bytes(0, 4) + "\0\1\0\2\0\3"s;
  };
  const Converted moved = convert(here, small_jpeg({big_endian_exif(37500, note_with(44 + 18))}), "tif");
  CHECK(moved.warnings.empty());
  const Field note = find_field(fields_in(moved.bytes), kExifDirectory)->children.at(0);
  CHECK(DirectoryReader(moved.bytes).read(note.position, any_tag).at(0).numbers() ==
        std::vector<std::uint64_t>{1, 2, 3});
  CHECK_THAT(convert(here, small_jpeg({big_endian_exif(37500, note_with(5000))}), "tif").warnings,
             ContainsSubstring("maker note"));
}

TEST_CASE("one bad pointer does not spoil the rest of EXIF") {
  const Workspace here;
  for (const std::uint64_t offset : {10, 50'000}) {
    convert(here,
            small_jpeg({exif_of({short_field(TIFFTAG_ORIENTATION, {6}),
                                 Field::of_numbers(kGpsDirectory, FieldType::u32, {offset})})}),
            "png");
    CHECK(here.load("out.png").image.shape().width == 8);
  }
}

TEST_CASE("a resolution that is very fine, very coarse or a fraction is not rounded") {
  const Workspace here;
  const double density = GENERATE(254'000.0, 1e9, 0.001, 1.0 / 3);
  const std::string tiff = raw_tiff(
      {{{Field::of_ratio(TIFFTAG_XRESOLUTION, density), Field::of_ratio(TIFFTAG_YRESOLUTION, density)}}});
  for (const std::string extension : {"jpg", "png", "tif"}) {
    convert(here, tiff, extension);
    CHECK(here.load("out." + extension).header.metadata.resolution.value().x == density);
  }
}

TEST_CASE("an animation's only frame is read, and not its hidden default image") {
  const Chunk control{"fcTL", big_bytes(0, 4) + big_bytes(1, 4) + big_bytes(1, 4) + std::string(14, 0)};
  const std::string png =
      make_png({.samples = {10},
                .chunks = {{"acTL", big_bytes(1, 4) + big_bytes(0, 4)}},
                .late_chunks = {control, {"fdAT", big_bytes(1, 4) + png_pixels({.samples = {99}})}}});
  const Workspace here;
  convert(here, png, "tif");
  CHECK(samples_in(here, "out.tif") == Samples{99, 255});
  check_lost(png, "default image", true);
}

TEST_CASE("copy keeps a palette, and --indexed filters its indices") {
  const Workspace here;
  const std::string png = make_png({3, 1, 2, 3, {1, 2, 1}, {{"PLTE", "\1\2\3\4\5\6\7\7\7"}}});
  for (const std::string extension : {"png", "tif", "bmp"}) {
    CAPTURE(extension);
    const std::string copied = convert(here, png, extension).bytes;
    CHECK(samples_in(here, "out." + extension) == Samples{4, 5, 6, 7, 7, 7, 4, 5, 6});
    // On colours, the inverse would be near white.
    convert(here, copied, extension, {"-f", "invert", "-f", "threshold:0.994", "--indexed"});
    CHECK(samples_in(here, "out." + extension) == Samples{0, 0, 0, 1, 2, 3, 0, 0, 0});
    convert(here, copied, "png", {"-f", "median", "--indexed"});
    CHECK(samples_in(here, "out.png") == Samples{4, 5, 6, 4, 5, 6, 4, 5, 6});
    CHECK_THAT(expect_code(1, here.run({"-f", "median", "--indexed", "in", "-o", "out.jpg"})).err,
               ContainsSubstring("palette"));
  }
}

TEST_CASE("info tells size, type, axes and metadata") {
  const Workspace here;
  const RawPage first{{text_field(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n"),
                       text_field(42113, "nan"), text_field(65000, "mine")}};
  here.write("stack.tif", raw_tiff({first, {}, {}, {}}));
  const Result result = expect_code(1, here.run({"info", "--json", "stack.tif", "none.tif"}));
  const Json facts = json_lines(result.out).at(1);
  CHECK(facts["type"] == "u8");
  CHECK(facts["axes"] == "ZCYX");
  CHECK(facts["shape"] == Json{2, 2, 1, 1});
  CHECK(facts["nodata"] == "nan");
  CHECK(facts["metadata"] == Json::array({"EXIF", "TIFF tag 65000"}));
  CHECK(json_lines(result.out).at(0).contains("error"));
  CHECK_THAT(expect_code(0, here.run({"info", "stack.tif"})).out,
             ContainsSubstring("ZCYX (2 x 2 x 1 x 1)") && ContainsSubstring("nothing"));
}

}  // namespace
}  // namespace imgfilt::test
