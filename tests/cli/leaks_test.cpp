// Nothing that a filter hid, or that --strip-location should drop, is left in the output.

#include <zlib.h>

#include <set>

#include "tests/cli/inventory.h"

namespace imgfilt::test {
namespace {

struct Hiding {
  std::string place;
  std::string file;
  std::string extension;  // of its own format
};

std::string deflated(const std::string& plain) {
  std::string packed(plain.size() + 1024, 0);
  uLongf size = packed.size();
  compress2(unsigned_data(packed), &size, unsigned_data(plain), plain.size(), 0);
  return packed.substr(0, size);
}

std::string hexadecimal(const std::string& bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(unsigned_data(bytes), bytes.size()), ""));
}

Chunk raw_profile(const std::string& name, const std::string& bytes) {
  return {"tEXt", fmt::format("Raw profile type {0}{1}\n{0}\n{2:8}\n{3}\n", name, '\0', bytes.size(),
                              hexadecimal(bytes))};
}

Chunk resources_segment(const std::string& resources) { return {"\xed", "Photoshop 3.0\0"s + resources}; }

std::string dataset(int number, const std::string& value) {
  return "\x1c\2" + big_bytes(number, 1) + big_bytes(value.size(), 2) + value;
}

Field blob(std::uint16_t tag, const std::string& bytes) {
  return Field::of_bytes(tag, FieldType::undefined, bytes);
}

std::string jpeg_with_details(Directory details) {
  return small_jpeg(
      {exif_of({text_field(TIFFTAG_MODEL, kCamera), pointer_field(kExifDirectory, std::move(details))})});
}

/// Its offsets count from its own TIFF header.
Field nikon_note(Directory fields, const std::string& unlisted = "") {
  fields.push_back(text_field(0x84, "the lens"));
  return blob(kMakerNote, "Nikon\0\2\x10\0\0"s + serialize(std::move(fields)) + unlisted);
}

std::string tiff_with(Directory fields) { return raw_tiff({{std::move(fields)}}); }

/// Files with these bytes in a block whose meaning is not known.
std::vector<Hiding> in_unknown_blocks(const std::string& bytes) {
  std::vector<Hiding> all{
      {"EXIF tag", jpeg_with_details({blob(60000, bytes)}), "jpg"},
      {"maker note of no known layout", jpeg_with_details({blob(kMakerNote, "Maker" + bytes)}), "jpg"},
      {"maker note's field", jpeg_with_details({nikon_note({blob(0x99, bytes)})}), "jpg"},
      {"APP5", small_jpeg({{"\xe5", bytes}}), "jpg"},
      {"plug-in resource", small_jpeg({resources_segment(photoshop_resource(4000, bytes))}), "jpg"},
      {"IPTC preview", small_jpeg({resources_segment(photoshop_resource(1028, dataset(202, bytes)))}), "jpg"},
      {"IPTC in TIFF", tiff_with({blob(TIFFTAG_RICHTIFFIPTC, dataset(202, bytes))}), "tif"},
      {"private TIFF tag", tiff_with({blob(65000, bytes)}), "tif"},
      {"private PNG chunk", png_with_chunks({{"prVt", bytes}}), "png"},
      {"compressed PNG text", png_with_chunks({{"zTXt", "Key\0\0"s + deflated(bytes)}}), "png"},
      {"raw profile", png_with_chunks({raw_profile("APP5", bytes)}), "png"}};
  const Workspace here;
  const auto add_saved = [&](const std::string& extension, const std::string& module, Record record) {
    if (!has_module(module)) return report_skipped("this build lacks the module " + module);
    const PixelFormat format{extension == "exr" ? SampleType::f32 : SampleType::u8, Color::rgb};
    here.save("in." + extension, make_image({8, 8, format}, Content::smooth, 1),
              {.records = {std::move(record)}});
    all.push_back({"record in " + extension, here.read("in." + extension), extension});
  };
  add_saved("webp", "webp", {Container::webp, "NOTE", bytes});
  add_saved("jp2", "jpeg2000", {Container::jpeg2000, "uuid", "0123456789abcdef" + bytes});
  add_saved("jxl", "jxl", {Container::jxl, "note", bytes});
  add_saved("exr", "exr", {Container::exr, "note\0blob"s, bytes});
  std::string extension = "!\xff\x0bSomeProgram";
  for (std::size_t at = 0; at < bytes.size(); at += 255)
    extension += big_bytes(bytes.substr(at, 255).size(), 1) + bytes.substr(at, 255);
  add_saved("gif", "gif", {Container::gif, "", extension + '\0'});
  return all;
}

/// As it is, or in hexadecimal digits.
bool holds(const std::string& file, const std::string& secret) {
  return file.find(secret) != std::string::npos || file.find(hexadecimal(secret)) != std::string::npos;
}

void check_gone(const std::vector<Hiding>& hidings, const std::string& secret, const Words& options) {
  const Workspace here;
  for (const auto& [place, file, extension] : hidings) {
    INFO(place);
    REQUIRE(holds(file, secret));
    for (const std::string& format : std::set{extension, "tif"s, "png"s})
      CHECK_FALSE(holds(convert(here, file, format, options).bytes, secret));
  }
}

TEST_CASE("no picture outlives a filter in a block that is not understood, though a copy keeps it") {
  const std::string pixels = bytes_of(make_image({16, 12, kRgb}, Content::noise, 2));
  const std::string picture =
      GENERATE(true, false) ? pixels : make_jpeg(make_image({16, 12, kRgb}, Content::noise, 2));
  const std::string secret = picture.substr(picture.size() - 20, 12);
  const std::vector<Hiding> hidings = in_unknown_blocks(picture);
  check_gone(hidings, secret, {"-f", "invert"});
  check_gone(hidings, secret, {"-f", "crop:1x1"});
  const Workspace here;
  for (const auto& [place, file, extension] : picture == pixels ? hidings : std::vector<Hiding>()) {
    INFO(place);
    CHECK(holds(convert(here, file, extension).bytes, secret));
    CHECK_THAT(convert(here, file, extension, {"-f", "invert"}).warnings,
               ContainsSubstring("unfiltered picture"));
  }
}

TEST_CASE("no picture outlives a filter in stray bytes, in text or in small pieces") {
  const std::string picture = small_jpeg();
  const std::string secret = picture.substr(picture.size() - 20, 12);
  const Chunk exif = exif_of({text_field(TIFFTAG_MODEL, kCamera)});
  const std::string digits = hexadecimal(picture);
  const std::string pixels = bytes_of(make_image(gray(20, 20), Content::noise, 2)) + secret;
  std::vector<Chunk> pieces;
  for (std::size_t at = 0; at < pixels.size(); at += 50) pieces.push_back({"\xe7", pixels.substr(at, 50)});
  const std::string annotation =
      "<StructuredAnnotations><Value>" + digits + "</Value></StructuredAnnotations>";
  check_gone({{"after EXIF's values", small_jpeg({{exif.type, exif.data + picture}}), "jpg"},
              {"after a maker note's values", jpeg_with_details({nikon_note({}, picture)}), "jpg"},
              {"user's comment", jpeg_with_details({blob(37510, picture)}), "jpg"},
              {"comment", small_jpeg({{"\xfe", picture}}), "jpg"},
              {"pieces", small_jpeg(pieces), "jpg"},
              {"XMP attribute", small_jpeg({xmp_of("<d a:b='" + digits + "'/>")}), "jpg"},
              {"XMP element", small_jpeg({xmp_of("<d><a:b><![CDATA[" + digits + "]]></a:b></d>")}), "jpg"},
              {"XMP comment", small_jpeg({xmp_of("<d><!--" + digits + "--></d>")}), "jpg"},
              {"after XMP", small_jpeg({xmp_of("<d/>\0"s + picture)}), "jpg"},
              {"extended XMP",
               small_jpeg({{"\xe1", "http://ns.adobe.com/xmp/extension/\0"s + std::string(40, '0') +
                                        "<d a:b='" + digits + "'/>"}}),
               "jpg"},
              {"PNG comment", png_with_chunks({{"tEXt", "Comment\0"s + digits}}), "png"},
              {"Netpbm comment", "P5\n#" + digits + "\n1 1 255\na", "pgm"},
              {"GDAL item", tiff_with({text_field(42112, "<Item name='a'>" + digits + "</Item>")}), "tif"},
              {"OME annotation", tiff_with({text_field(270, "<OME>" + annotation + "</OME>")}), "tif"}},
             secret, {"-f", "invert"});
}

TEST_CASE("a maker note keeps its settings under a filter, and they stay where its offsets say") {
  const Workspace here;
  const std::string picture = small_jpeg();
  const Converted nikon = convert(here, jpeg_with_details({nikon_note({blob(0x99, picture)}, picture)}),
                                  "jpg", {"-f", "invert", "--strict"});
  const Directory fields = fields_in(nikon.bytes.substr(nikon.bytes.find("Nikon") + 10));
  CHECK(find_field(fields, 0x99) == nullptr);
  CHECK(fields.at(0).value == "the lens\0"s);

  // Canon's offsets count from the start of the EXIF data, where this note lies at 44.
  const std::string note = serialize({text_field(6, "the lens"), blob(7, picture)}, 44, false, true);
  convert(here, small_jpeg({exif_of({pointer_field(kExifDirectory, {blob(kMakerNote, note)})})}), "jpg",
          {"-f", "invert"});
  const Directory canon = DirectoryReader(here.load("out.jpg").header.metadata.exif).read(44, any_tag);
  CHECK(find_field(canon, 7) == nullptr);
  CHECK(canon.at(0).value == "the lens\0"s);

  // Sigma's software states a size that leaves the note's last value outside.
  const std::string texts =
      serialize({text_field(6, "the lens"), text_field(7, "the program")}, 44, false, true);
  Chunk exif =
      exif_of({pointer_field(kExifDirectory, {blob(kMakerNote, texts.substr(0, texts.size() - 12))})});
  exif.data += texts.substr(texts.size() - 12);
  CHECK(holds(convert(here, small_jpeg({exif}), "jpg").bytes, "the program"));
}

TEST_CASE("text and small blocks outlive a filter") {
  std::string settings;
  for (int line = 0; line < 200; ++line) settings += fmt::format("Key{}=1.5\r\n", line);
  check_carried(tiff_with({text_field(34682, settings)}), settings, "34682");
  check_carried(png_with_chunks({{"tEXt", "prompt\0"s + settings + std::string(300, '\xe9')}}), settings,
                "PNG text");
  check_carried(tiff_with({blob(65000, "\1\2\3\4\5\6\7")}), "\1\2\3\4\5\6\7", "65000");
  check_lost(tiff_with({blob(65000, std::string(200, 1))}), "65000", true, {"-f", "invert"});
}

TEST_CASE("the overviews beside a replaced output are removed") {
  const Workspace here;
  here.write("out.tif.ovr", "the earlier picture");
  convert(here, raw_tiff({{}}), "tif");
  CHECK(here.files() == Words{"in", "out.tif"});
}

TEST_CASE("the option --strip-location drops every block that it cannot look into") {
  check_gone(in_unknown_blocks("\1Sampleton"), "Sampleton", {"-f", "copy", "--strip-location"});
}

TEST_CASE("the option --strip-location drops places from every container, and keeps credit") {
  const std::string captions =
      dataset(90, "Sampleton") + dataset(25, "Sampleton at dusk") + dataset(116, "The Owner");
  const std::string photoshop = "xmlns:p='http://ns.adobe.com/photoshop/1.0/' p:Credit='The Owner'";
  const auto in_xmp = [&](const std::string& attributes, const std::string& elements) {
    return small_jpeg({xmp_of(
        fmt::format("<rdf:Description {} {}>{}</rdf:Description>", photoshop, attributes, elements))});
  };
  const Field owner = text_field(TIFFTAG_COPYRIGHT, "The Owner");
  const Chunk author{"tEXt", "Author\0The Owner"s};
  const std::vector<Hiding> hidings{
      {"XMP city", in_xmp("p:City='Sampleton'", ""), "jpg"},
      {"XMP keyword",
       in_xmp("p:City='Sampleton'",
              "<dc:subject><rdf:Bag><rdf:li>in Sampleton</rdf:li></rdf:Bag></dc:subject>"),
       "jpg"},
      {"XMP structure",
       in_xmp("", "<Iptc4xmpExt:LocationShown><rdf:li a='Sampleton'/></Iptc4xmpExt:LocationShown>"), "jpg"},
      {"XMP contact", in_xmp("Iptc4xmpCore:CiAdrCity='Sampleton'", ""), "jpg"},
      {"XMP of a maker", in_xmp("xmlns:m='urn:maker' m:Ort='Sampleton'", ""), "jpg"},
      {"IPTC in JPEG", small_jpeg({resources_segment(photoshop_resource(1028, captions))}), "jpg"},
      {"IPTC in TIFF", tiff_with({blob(TIFFTAG_RICHTIFFIPTC, captions)}), "tif"},
      {"IPTC in PNG", png_with_chunks({raw_profile("iptc", captions)}), "png"},
      {"resources in PNG", png_with_chunks({raw_profile("8bim", photoshop_resource(1028, captions))}), "png"},
      {"PNG text", png_with_chunks({author, {"tEXt", "Ort\0Sampleton"s}}), "png"},
      {"PNG comment",
       png_with_chunks({author, {"zTXt", "Comment\0\0"s + deflated("Sampleton 48.8583, 2.2944")}}), "png"},
      {"comment", small_jpeg({exif_of({owner}), {"\xfe", "Sampleton 48\xb0 51' N 2\xb0 17' E"}}), "jpg"},
      {"description", tiff_with({owner, text_field(270, "Sampleton lat=48")}), "tif"},
      {"tifffile's keys", tiff_with({owner, text_field(270, R"({"shape":[1,1],"site":"Sampleton"})")}),
       "tif"},
      {"OME annotation", tiff_with({owner, text_field(270, "<OME><M K='City'>Sampleton</M></OME>")}), "tif"},
      {"GDAL item", tiff_with({owner, text_field(42112, "<Item name='Address'>Sampleton</Item>")}), "tif"},
      {"map", tiff_with({owner, text_field(34737, "Sampleton")}), "tif"}};
  const Words options{"-f", "copy", "--strip-location"};
  check_gone(hidings, "Sampleton", options);
  const Workspace here;
  for (const auto& [place, file, extension] : hidings) {
    INFO(place);
    CHECK(holds(convert(here, file, extension).bytes, "Sampleton"));
    CHECK(holds(convert(here, file, extension, options).bytes, "The Owner"));
  }
  check_lost(hidings.back().file, "georeferencing", true, options);
}

TEST_CASE("XMP that cannot be parsed is left out") {
  check_lost(small_jpeg({xmp_of("<d exif:GPSLatitude='48'><open></d>")}), "XMP data is damaged", false);
  std::string deep;
  for (const char* tag : {"<a>", "</a>"}) {
    for (int level = 0; level < 9000; ++level) deep += tag;
  }
  check_lost(small_jpeg({xmp_of(deep)}), "XMP data is damaged", false);
}

TEST_CASE("a copy from JPEG to JPEG passes the coded pixels through") {
  const Workspace here;
  const Image image = make_image({70, 50, {SampleType::u8, GENERATE(Color::gray, Color::rgb, Color::cmyk)}},
                                 Content::noise, 1);
  const JpegSettings settings{.quality = 60,
                              .sampling = {GENERATE(1, 2), 1},
                              .progressive = GENERATE(false, true),
                              .segments = {{"\xe1", "Exif\0\0"s + make_exif(GENERATE(1, 6))}}};
  const std::string jpeg = make_jpeg(image, settings);
  const std::string scans = jpeg.substr(jpeg.find("\xff\xda"));
  here.write("in.jpg", jpeg);
  const std::string upright = bytes_of(here.load("in.jpg").image);
  for (const Words& more : {Words{"--strip-location"}, {"--strip"}, {"--compression=small"}}) {
    CAPTURE(more);
    const std::string copy = convert(here, jpeg + "a trailer", "jpg", Words{"-f", "copy"} + more).bytes;
    CHECK((bytes_of(here.load("out.jpg").image) == upright));
    CHECK((copy.ends_with(scans) || more[0] == "--compression=small"));
    CHECK(holds(copy, kCamera) == (more[0] != "--strip"));
    CHECK_FALSE(holds(copy, kThumbnail));
  }
  CHECK_FALSE(convert(here, jpeg, "jpg", {"-f", "copy", "--quality", "90"}).bytes.ends_with(scans));
  here.write("cut.jpg", jpeg.substr(0, jpeg.size() - 99) + "\xff\xd9");
  expect_code(1, here.run({"-f", "copy", "cut.jpg", "-o", "a.jpg"}));
}

}  // namespace
}  // namespace imgfilt::test
