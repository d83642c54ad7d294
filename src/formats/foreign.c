#include "formats/foreign.h"

#include "base/memory.h"
#include "base/quote.h"
#include "base/util.h"

#define TAR_MARK_AT 257
#define MOST_FIELDS 64
/* Of pprof's Profile message. */
#define LAST_PPROF_FIELD 15
#define UTF_16_BYTES 64

#define AT(offset, magic) offset, magic, sizeof(magic) - 1
#define THEN_OPEN ", and give -i the trace in it"
#define ARCHIVE(what, command) \
    { \
        what, "unpack it with `" command "`" THEN_OPEN, true \
    }
#define PACKED(name, command) \
    { \
        "compressed with " name, \
            "run `" command " FILE | cpuwhy -i -`, or if it holds an archive, `" command \
            " FILE | tar -x`", \
            true \
    }
#define CTF_PART \
    { \
        "one file of a CTF trace", "give -i the folder that it is in", true \
    }
#define UTF_16 \
    { \
        "UTF-16 text", "run `iconv -f UTF-16 -t UTF-8 FILE | cpuwhy -i -`", true \
    }
#define UTF_32 \
    { \
        "UTF-32 text", "run `iconv -f UTF-32 -t UTF-8 FILE | cpuwhy -i -`", true \
    }
#define TWICE(what) \
    { \
        what, "take off the outer layer, and give -i the rest", true \
    }
#define RECORD_INSTEAD "record the scheduler with `cpuwhy record` or `perf sched record`"
#define PCAP \
    { \
        "a capture of network packets", RECORD_INSTEAD, true \
    }

static const struct signature {
    size_t offset;
    const char *magic;
    size_t size;
    struct foreign_format format;
} signatures[] = {
    /* First, since a tar starts with the name of a file, which may look like anything. */
    {AT(TAR_MARK_AT, "ustar\0"), ARCHIVE("a tar archive", "tar -xf FILE")},
    {AT(TAR_MARK_AT, "ustar  \0"), ARCHIVE("a tar archive", "tar -xf FILE")},
    {AT(0, "PK\3\4"), ARCHIVE("a zip archive", "unzip FILE")},
    {AT(0, "PK\5\6"), ARCHIVE("a zip archive", "unzip FILE")},
    {AT(0, "PK\7\10"), ARCHIVE("a zip archive", "unzip FILE")},
    {AT(0, "7z\xbc\xaf\x27\x1c"), ARCHIVE("a 7z archive", "7z x FILE")},
    {AT(0, "Rar!\x1a\x07"), ARCHIVE("a RAR archive", "unrar x FILE")},
    {AT(0, "!<arch>\n"), ARCHIVE("an ar archive", "ar x FILE")},
    {AT(0, "070701"), ARCHIVE("a cpio archive", "cpio -id < FILE")},
    {AT(0, "070702"), ARCHIVE("a cpio archive", "cpio -id < FILE")},
    {AT(0, "070707"), ARCHIVE("a cpio archive", "cpio -id < FILE")},
    {AT(0, "\xc7\x71"), ARCHIVE("a cpio archive", "cpio -id < FILE")},

    {AT(0, "\3757zXZ\0"), PACKED("xz", "xz -dc")},
    {AT(0, "\x5d\0\0"), PACKED("lzma", "xz -dc")},
    {AT(0, "BZh"), PACKED("bzip2", "bzip2 -dc")},
    {AT(0, "\x04\x22\x4d\x18"), PACKED("lz4", "lz4 -dc")},
    {AT(0, "\x02\x21\x4c\x18"), PACKED("lz4", "lz4 -dc")},
    {AT(0, "LZIP\1"), PACKED("lzip", "lzip -dc")},
    {AT(0, "\x89LZO\0"), PACKED("lzop", "lzop -dc")},
    {AT(0, "\xff\6\0\0sNaPpY"), PACKED("Snappy", "snzip -dc")},
    {AT(0, "\x1f\x9d"), PACKED("compress", "gzip -dc")},
    {AT(0, "\x78\x01"), PACKED("bare zlib", "pigz -dzc <")},
    {AT(0, "\x78\x9c"), PACKED("bare zlib", "pigz -dzc <")},
    {AT(0, "\x78\xda"), PACKED("bare zlib", "pigz -dzc <")},
    /* The input has undone one layer of these already. */
    {AT(0, "\x1f\x8b"), TWICE("gzip inside another compression")},
    {AT(0, "\x28\xb5\x2f\xfd"), TWICE("zstd inside another compression")},

    {AT(0, "\xc1\x1f\xfc\xc1"), CTF_PART},
    {AT(0, "\xc1\xfc\x1f\xc1"), CTF_PART},
    {AT(0, "\x57\x1d\xd1\x75"), CTF_PART},
    {AT(0, "\x75\xd1\x1d\x57"), CTF_PART},
    {AT(0, "/* CTF 1"), CTF_PART},
    {AT(0, "\xff\xfe\0\0"), UTF_32},
    {AT(0, "\0\0\xfe\xff"), UTF_32},
    {AT(0, "\xff\xfe"), UTF_16},
    {AT(0, "\xfe\xff"), UTF_16},

    {AT(0, "\177ELF"),
     {"an ELF program, library or core dump", "to trace a program, run `cpuwhy -- PROGRAM`"}},
    {AT(0, "SQLite format 3\0"),
     {"an SQLite database", "open it with `sqlite3 FILE`, or give -i the trace that it is from"}},
    {AT(0, "PERFFILE"),
     {"a perf.data file of the first version", "run `perf script -i FILE | cpuwhy -i -`", true}},
    {AT(0, "SIMPLEPERF"),
     {"a report by simpleperf", "give -i the perf.data that it is from", true}},
    {AT(0, "FLR\0"), {"a Java flight recording", "open it with `jfr print FILE`", true}},
    {AT(0, "\x10\0\x04\x46\x78\x54\x16\0"), {"a Fuchsia trace", RECORD_INSTEAD, true}},
    {AT(0, "\xd4\xc3\xb2\xa1"), PCAP},
    {AT(0, "\xa1\xb2\xc3\xd4"), PCAP},
    {AT(8, "\x4d\x3c\x2b\x1a"), PCAP},
};

static const struct foreign_format perf_archive = {
    "a tar archive of the programs that `perf archive` packs",
    "unpack it with `tar -xf FILE -C ~/.debug`, and give -i the perf.data", true};
static const struct foreign_format perfetto = {
    "a Perfetto trace", "convert it with `traceconv systrace FILE trace.txt`, and give -i that"};
static const struct foreign_format pprof = {
    "a pprof profile", "open it with `pprof FILE`, or give -i the trace that it is from"};

/* A bit for each field that the bytes have as a protobuf message, which they may end inside of; 0
 * if they are none, or have a field that neither Perfetto nor pprof would. */
static unsigned protobuf_fields(struct cursor message)
{
    enum { VARINT = 0, SIZED = 2 };
    unsigned fields = 0;
    for (int i = 0; i < MOST_FIELDS && message.left && !message.failed; i++) {
        uint64_t key = cursor_fixed(&message, 1), field = key >> 3, kind = key & 7;
        if (!field || field > LAST_PPROF_FIELD || (kind != SIZED && (kind != VARINT || field == 1)))
            return 0;
        uint64_t value = cursor_varint(&message);
        cursor_take(&message, kind == SIZED ? value : 0);
        fields |= message.failed ? 0 : 1U << field;
    }
    return fields;
}

/* Protobuf has no mark, and a newline is the key of both formats' first field. But small numbers
 * are everywhere in it, and never in text. */
static const struct foreign_format *find_protobuf(const struct input *input)
{
    struct cursor start = {input_data(input), input_left(input)};
    bool is_binary = false;
    for (size_t i = 0; i < start.left && i < TAR_MARK_AT; i++)
        is_binary |= start.at[i] < '\a';
    unsigned fields = is_binary ? protobuf_fields(start) : 0;
    if (!(fields & 1U << 1))
        return NULL;
    return fields == 1U << 1 ? &perfetto : &pprof;
}

static bool has_at(const struct input *input, size_t offset, const char *magic, size_t size)
{
    return input_left(input) >= offset + size && !memcmp(input_data(input) + offset, magic, size);
}

/* A trace starts in ASCII, so every other byte is zero. */
static const struct foreign_format *find_unmarked_utf_16(const struct input *input)
{
    static const struct foreign_format orders[] = {
        {"UTF-16 text", "run `iconv -f UTF-16LE -t UTF-8 FILE | cpuwhy -i -`", true},
        {"UTF-16 text", "run `iconv -f UTF-16BE -t UTF-8 FILE | cpuwhy -i -`", true},
    };
    const uint8_t *data = input_data(input);
    if (input_left(input) < UTF_16_BYTES)
        return NULL;
    size_t is_big = data[0] == 0;
    for (size_t i = 0; i < UTF_16_BYTES; i++)
        if ((data[i] != 0) != (i % 2 == is_big))
            return NULL;
    return &orders[is_big];
}

const struct foreign_format *foreign_find(const struct input *input)
{
    if (has_at(input, AT(TAR_MARK_AT, "ustar")) && has_at(input, AT(0, ".build-id/")))
        return &perf_archive;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_at(input, signatures[i].offset, signatures[i].magic, signatures[i].size))
            return &signatures[i].format;
    const struct foreign_format *text = find_unmarked_utf_16(input);
    return text ? text : find_protobuf(input);
}

bool foreign_refuse(const struct foreign_format *format, const struct input *input,
                    struct error *error)
{
    AUTO_FREE char *name = quote_for_shell(input->is_standard ? "FILE" : input->name);
    AUTO_FREE char *remedy = NULL;
    const char *rest = format->remedy;
    for (const char *mark; (mark = strstr(rest, "FILE")); rest = mark + strlen("FILE"))
        memory_append(&remedy, "%.*s%s", (int)(mark - rest), rest, name);
    memory_append(&remedy, "%s", rest);
    return error_set(error, "%s is %s, which cpuwhy does not read; %s", input->name, format->what,
                     remedy);
}
