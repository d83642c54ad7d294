/* The ledger's whole state as events. */
#include "ledger/saved_fields.h"

struct saving {
    int64_t time_ns;
    saved_handler *put;
    void *user;
};

static int64_t number_at(const struct saved_field *field, const void *member)
{
    if (field->type == SAVED_HANDLER) {
        const struct irq *irq = *(const struct irq *const *)member;
        return irq ? (int64_t)irq->index + 1 : 0;
    }
    if (field->type == SAVED_OWNER) {
        const struct process *process = *(const struct process *const *)member;
        return process ? process->pid : 0;
    }
    return field->size == 1   ? *(const uint8_t *)member
           : field->size == 4 ? *(const int32_t *)member
                              : *(const int64_t *)member;
}

/* False if it is zero. */
static bool spell(const struct saved_field *field, const void *member, struct event *event)
{
    if (field->type == SAVED_STACK) {
        event->kind = EVENT_SAVED_STACK;
        event->stack = *(const struct stack *const *)member;
        return event->stack;
    }
    if (field->type == SAVED_NAME) {
        event->name = *(const char *const *)member;
        return event->name;
    }
    int64_t number = number_at(field, member);
    saved_set_number(event, field->type == SAVED_TIME ? saved_age(number, event->time_ns) : number);
    return number;
}

static void put_record(const struct saving *saving, enum saved_record kind, struct event opening,
                       const void *record)
{
    opening.time_ns = saving->time_ns;
    opening.kind = EVENT_SAVED;
    opening.flags = (uint8_t)kind;
    saving->put(saving->user, &opening, kind == SAVED_IRQ ? EVENT_IRQ_ENTRY : EVENT_SAVED);
    struct saved_table table = saved_fields_of(kind);
    for (size_t i = 0; record && i < table.count; i++) {
        const struct saved_field *field = &table.fields[i];
        struct event event = {.time_ns = saving->time_ns,
                              .tid = opening.tid,
                              .kind = EVENT_SAVED,
                              .flags = (uint8_t)i};
        if (spell(field, (const char *)record + field->offset, &event))
            saving->put(saving->user, &event, field->subject ? field->subject : EVENT_SAVED);
    }
}

static void put_cpus(const struct saving *saving, const struct ledger *ledger)
{
    vec_each (irq, &ledger->irqs)
        put_record(saving, SAVED_IRQ,
                   (struct event){.current = (int32_t)(*irq)->class,
                                  .value = (*irq)->number,
                                  .name = (*irq)->name},
                   NULL);
    vec_each (cpu, &ledger->cpus)
        if (*cpu)
            put_record(saving, SAVED_CPU, (struct event){.cpu = (uint16_t)(*cpu)->id}, *cpu);
    for (size_t id = 0; id < ledger->marked_cpus.count; id++)
        put_record(saving, SAVED_MARKED_CPU, (struct event){.cpu = (uint16_t)id},
                   &ledger->marked_cpus.items[id]);
    for (size_t id = 0; id < ledger->sampled_cpus.count; id++)
        if (ledger->sampled_cpus.items[id])
            put_record(saving, SAVED_SAMPLED_CPU, (struct event){.cpu = (uint16_t)id}, NULL);
}

/* Slots keep their order, since that is the order in which reports hear of threads. */
static void put_threads(const struct saving *saving, const struct ledger *ledger)
{
    map_each (entry, &ledger->processes)
        put_record(saving, SAVED_PROCESS, (struct event){.tid = (int32_t)entry->key},
                   entry->pointer);
    vec_each (task, &ledger->tasks) {
        struct event opening = {.tid = *task ? (*task)->thread.tid : 0};
        put_record(saving, SAVED_TASK, opening, *task);
        if (*task && (*task)->annex)
            put_record(saving, SAVED_ANNEX, opening, (*task)->annex);
    }
    vec_each (slot, &ledger->free_slots)
        put_record(saving, SAVED_FREE_SLOT, (struct event){.value = *slot}, NULL);
    vec_each (waiter, &ledger->waiters)
        put_record(saving, SAVED_WAITER, (struct event){.tid = (*waiter)->thread.tid}, NULL);
    map_each (entry, &ledger->used_tids) {
        struct event opening = {.tid = (int32_t)(entry->key * 64)};
        saved_set_number(&opening, entry->number);
        put_record(saving, SAVED_USED_TIDS, opening, NULL);
    }
    map_each (entry, &ledger->ended_tids)
        put_record(saving, SAVED_ENDED_TID, (struct event){.tid = (int32_t)entry->key}, NULL);
}

void ledger_save(const struct ledger *ledger, int64_t time_ns, saved_handler *put, void *user)
{
    struct saving saving = {time_ns, put, user};
    put_record(&saving, SAVED_BEGIN, (struct event){.value = SAVED_LAYOUT}, ledger);
    put_cpus(&saving, ledger);
    put_threads(&saving, ledger);
    put_record(&saving, SAVED_END, (struct event){0}, NULL);
}
