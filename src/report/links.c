#include "report/links.h"

const struct column link_columns[] = {LINK_COLUMNS, {0}};

struct link_row link_describe(const struct link *link, int64_t whole_ns)
{
    const struct place *place = link->place;
    struct identity who =
        link->serial ? link->who
                     : (struct identity){NO_VALUE, NO_VALUE, place->irq ? place->irq->name : NULL};
    return (struct link_row){
        .tid = who.tid,
        .pid = who.pid,
        .comm = who.comm,
        .reason = place_reason_name(place),
        .call = place->call,
        .work = link->work ? link->work : place->key.work,
        .threads = link_thread_count(link),
        .ns = link->ns,
        .share = ratio(link->ns, whole_ns),
        .place = place,
    };
}

void link_list_largest(const struct link *first, int64_t whole_ns, link_rows *rows)
{
    for (const struct link *link = first; link; link = link_largest_child(link))
        vec_push(rows, link_describe(link, whole_ns));
}
