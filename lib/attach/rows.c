// SPDX-License-Identifier: GPL-2.0
/*
 * The region probe/FUNCTION of an attached function. The core treats it like any
 * other, but for its site.
 */
#include "attach/attachment.h"
#include "attach/paths_json.h"
#include "attach/register.h"
#include "attach/rows.h"
#include "core/region/listener.h"
#include "core/region/registry.h"
#include "debugfs/session.h"

/* Returns NULL for a region that is not an attached function's. */
static struct kpmc_attachment *kpmc_attachment_of(const struct kpmc_region *region)
{
	if (!kpmc_reference_is_site(region->options.site))
		return NULL;
	return container_of(region->descriptor, struct kpmc_attachment, function.descriptor);
}

static void kpmc_attach_collect_missed(struct kpmc_attachment *leader)
{
	struct kpmc_attachment *a;

	kpmc_for_each_entry_of(a, leader)
		kpmc_probe_collect_missed(&a->probe);
}

static int kpmc_attach_add_row(struct kpmc_attachment *a, struct kpmc_error *error)
{
	struct __kpmc_region *descriptor = &a->function.descriptor;
	struct kpmc_region *region;

	descriptor->module = "probe";
	descriptor->name = kpmc_attachment_name(a);
	region = kpmc_region_create(descriptor, descriptor->module, descriptor);
	if (!region)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory for a region (-ENOMEM)",
				 descriptor->name);

	region->options.site = kpmc_reference_site(a->reference);
	if (region->duplicate)
		return kpmc_fail(error, -EEXIST, "%.128s exists already", region->name);

	/* There is no record yet, so this forgets the hits that were missed during the dry run. */
	kpmc_attach_collect_missed(a);
	a->function.has_missed = false;
	kpmc_listeners_tell(region_created, region);
	return kpmc_registry_enable(region, error);
}

static void kpmc_attach_destroy_rows(struct list_head *batch)
{
	struct kpmc_attachment *a;
	DEFINE_KPMC_CHANGE(change);

	list_for_each_entry(a, batch, node)
		if (a->function.descriptor.region)
			kpmc_change_add(&change, a->function.descriptor.region);
	kpmc_registry_destroy(&change);
}

static void kpmc_attach_announce_rows(struct list_head *batch, bool added)
{
	struct kpmc_attachment *a;

	list_for_each_entry(a, batch, node)
		if (a->leader == a)
			kpmc_registry_announce(a->function.descriptor.region, KPMC_OWN, added);
}

int kpmc_attach_add_rows(struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_attachment *a;
	int ret = 0;

	mutex_lock(&kpmc_registry_mutex);
	kpmc_change_lock(true);
	list_for_each_entry(a, batch, node) {
		ret = a->leader == a ? kpmc_attach_add_row(a, error) : 0;
		if (ret) {
			kpmc_attach_destroy_rows(batch);
			break;
		}
	}
	kpmc_regions_sort();
	kpmc_change_unlock();

	if (!ret)
		kpmc_attach_announce_rows(batch, true);
	mutex_unlock(&kpmc_registry_mutex);
	return ret;
}

/* The last figures of the rows that go will name paths, which may then be gone too. */
static void kpmc_attach_tell_paths(void)
{
	struct kpmc_text item;
	struct kpmc_json json = { .text = &item };

	if (!kpmc_session_owners())
		return;
	kpmc_text_init(&item);
	kpmc_json_open(&json, NULL, '{');
	kpmc_paths_json_tree(&json);
	kpmc_json_close(&json, '}');
	kpmc_session_tell(kpmc_session_owners(), &item);
	kpmc_text_clear(&item);
}

void kpmc_attach_remove_rows(struct list_head *batch)
{
	mutex_lock(&kpmc_registry_mutex);
	kpmc_attach_announce_rows(batch, false);
	kpmc_change_lock(false);
	kpmc_attach_tell_paths();
	kpmc_attach_destroy_rows(batch);
	kpmc_change_unlock();
	mutex_unlock(&kpmc_registry_mutex);
}

bool kpmc_attach_warning(const struct kpmc_region *region, struct kpmc_error *warning)
{
	struct kpmc_attachment *a = kpmc_attachment_of(region);

	if (!a || READ_ONCE(a->leaving))
		return false;

	kpmc_attach_collect_missed(a);
	if (!kpmc_probe_is_armed(&a->probe))
		kpmc_fail(warning, 0, "sees no calls: " KPMC_DISARMED);
	else if (READ_ONCE(a->function.has_missed))
		kpmc_fail(warning, 0, "has missed calls, whose probes count in the spans around");
	else if (a->unseen)
		kpmc_fail(warning, 0, "does not see the calls of %.96s, which has no probe",
			  a->unseen);
	else
		return false;
	return true;
}

void kpmc_attach_row_note(struct kpmc_text *text, const struct kpmc_row *row)
{
	const struct kpmc_attachment *a = kpmc_attachment_of(row->region);

	if (a && a->root)
		kpmc_text_printf(text, "  below %s", a->root->function.paths->name);
}

void kpmc_attach_row_settings(struct kpmc_json *json, const struct kpmc_row *row)
{
	const struct kpmc_attachment *a = kpmc_attachment_of(row->region);

	if (!a)
		return;
	kpmc_json_open(json, "function", '{');
	kpmc_json_string(json, "module", a->symbol->module);
	kpmc_json_string(json, "name", a->symbol->function);
	kpmc_json_close(json, '}');
	if (a->root)
		kpmc_json_string(json, "below", a->root->function.paths->name);
}

void kpmc_attach_row_figures(struct kpmc_json *json, const struct kpmc_row *row,
			     const struct kpmc_tally *tally)
{
	const struct kpmc_attachment *a = kpmc_attachment_of(row->region);

	if (a)
		kpmc_paths_json_row(json, a->function.paths, tally);
}

void kpmc_attach_row_event(struct kpmc_json *json, const struct kpmc_row *row,
			   const struct kpmc_tally *tally, unsigned int event)
{
	const struct kpmc_attachment *a = kpmc_attachment_of(row->region);

	if (a)
		kpmc_paths_json_event(json, a->function.paths, tally, event);
}

static void kpmc_attach_region_reading(const struct kpmc_region *region)
{
	struct kpmc_attachment *a = kpmc_attachment_of(region);

	if (a && region->has_records)
		kpmc_attach_collect_missed(a);
}

static void kpmc_attach_row_emptied(const struct kpmc_row *row)
{
	struct kpmc_attachment *a = kpmc_attachment_of(row->region);

	if (!a)
		return;
	WRITE_ONCE(a->function.has_missed, false);
	kpmc_paths_clear(a->function.paths);
}

static struct kpmc_listener listener = {
	.counters_started = kpmc_reference_calibrate,
	.region_reading = kpmc_attach_region_reading,
	.row_emptied = kpmc_attach_row_emptied,
};

int kpmc_attach_rows_init(void)
{
	kpmc_listener_add(&listener);
	return 0;
}

void kpmc_attach_rows_exit(void)
{
	kpmc_listener_remove(&listener);
}
