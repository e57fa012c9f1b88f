// SPDX-License-Identifier: GPL-2.0
/*
 * A virtual NIC, kpmc0, whose wire leads back to itself. Transmit plays the
 * hardware: it copies each frame into a buffer of the receive ring and raises
 * the "interrupt". The NAPI poll is a real driver's, measured stage by stage.
 */
#include <kpmc/kpmc.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/netdevice.h>

#define RING_SIZE	256U
#define HEADROOM	(NET_SKB_PAD + NET_IP_ALIGN)
#define BUFFER_SIZE	(SKB_DATA_ALIGN(HEADROOM + ETH_FRAME_LEN) + \
			 SKB_DATA_ALIGN(sizeof(struct skb_shared_info)))

DEFINE_KPMC_REGION(rx_poll);
DEFINE_KPMC_STAGE(rx_poll, ring);
DEFINE_KPMC_STAGE(rx_poll, build);
DEFINE_KPMC_STAGE(rx_poll, gro);
DEFINE_KPMC_STAGE(rx_poll, refill);

enum stage { NONE, RING, BUILD, GRO, REFILL };
static const char * const stage_names[] = { "none", "ring", "build", "gro", "refill" };
static enum stage plant;

static int plant_set(const char *name, const struct kernel_param *param)
{
	int stage = sysfs_match_string(stage_names, name);

	if (stage < 0)
		return stage;
	WRITE_ONCE(plant, stage);
	return 0;
}

static int plant_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", stage_names[READ_ONCE(plant)]);
}

static const struct kernel_param_ops plant_ops = { .set = plant_set, .get = plant_get };
module_param_cb(plant, &plant_ops, NULL, 0644);
MODULE_PARM_DESC(plant, "The stage that does extra work: none, ring, build, gro or refill");

static unsigned short plant_work = 100;
module_param(plant_work, ushort, 0644);
MODULE_PARM_DESC(plant_work, "Loops of that work for each packet (default 100)");

struct descriptor {
	void *buffer;
	unsigned int length;
};

/* The three indices only grow: cleaned <= received <= filled <= cleaned + RING_SIZE. */
struct vnic {
	struct napi_struct napi;
	struct descriptor ring[RING_SIZE];
	unsigned int filled;	/* by the driver, with an empty buffer */
	unsigned int received;	/* by the hardware */
	unsigned int cleaned;	/* by the driver */
};

static struct net_device *device;

static void planted_work(enum stage stage, unsigned int packets)
{
	unsigned int i, loops = READ_ONCE(plant) == stage ? packets * READ_ONCE(plant_work) : 0;

	for (i = 0; i < loops; i++)
		OPTIMIZER_HIDE_VAR(i);
}

static unsigned int harvest(struct vnic *vnic, unsigned int budget)
{
	/* Pairs with the release in vnic_xmit(). */
	unsigned int i, n = min(smp_load_acquire(&vnic->received) - vnic->cleaned, budget);

	for (i = 0; i < n; i++)
		net_prefetch(vnic->ring[(vnic->cleaned + i) % RING_SIZE].buffer + HEADROOM);
	return n;
}

static void build_skbs(struct vnic *vnic, unsigned int n, struct sk_buff_head *skbs)
{
	struct net_device *dev = vnic->napi.dev;

	while (n--) {
		struct descriptor *d = &vnic->ring[vnic->cleaned++ % RING_SIZE];
		struct sk_buff *skb = napi_build_skb(d->buffer, BUFFER_SIZE);

		if (!skb) {
			skb_free_frag(d->buffer);
			dev->stats.rx_dropped++;
			continue;
		}
		skb_reserve(skb, HEADROOM);
		skb_put(skb, d->length);
		skb->protocol = eth_type_trans(skb, dev);
		skb->ip_summed = CHECKSUM_UNNECESSARY;
		dev->stats.rx_packets++;
		dev->stats.rx_bytes += d->length;
		__skb_queue_tail(skbs, skb);
	}
}

static void receive_skbs(struct vnic *vnic, struct sk_buff_head *skbs)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(skbs)))
		napi_gro_receive(&vnic->napi, skb);
}

/* Returns false if memory ran out. */
static bool fill_ring(struct vnic *vnic)
{
	unsigned int filled = vnic->filled;

	for (; filled - vnic->cleaned < RING_SIZE; filled++) {
		void *buffer = napi_alloc_frag(BUFFER_SIZE);

		if (!buffer)
			break;
		vnic->ring[filled % RING_SIZE].buffer = buffer;
	}
	/* Hands the buffers to the hardware, in vnic_xmit(). */
	smp_store_release(&vnic->filled, filled);
	return filled - vnic->cleaned == RING_SIZE;
}

static int vnic_poll(struct napi_struct *napi, int budget)
{
	KPMC_SPAN(span);
	struct vnic *vnic = container_of(napi, struct vnic, napi);
	struct sk_buff_head skbs;
	unsigned int done;
	bool full;

	if (!budget)
		return 0;
	__skb_queue_head_init(&skbs);

	kpmc_begin(rx_poll, &span);
	done = harvest(vnic, budget);
	planted_work(RING, done);
	kpmc_lap_n(&span, ring, done);

	build_skbs(vnic, done, &skbs);
	planted_work(BUILD, done);
	kpmc_lap_n(&span, build, done);

	receive_skbs(vnic, &skbs);
	planted_work(GRO, done);
	kpmc_lap_n(&span, gro, done);

	full = fill_ring(vnic);
	planted_work(REFILL, done);
	kpmc_lap_n(&span, refill, done);
	kpmc_end_n(&span, done);

	if (!full)
		return budget;
	if (done < budget)
		napi_complete_done(napi, done);
	return done;
}

/* The transmit lock makes this the only writer of @received. */
static netdev_tx_t vnic_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct vnic *vnic = netdev_priv(dev);
	struct descriptor *d = &vnic->ring[vnic->received % RING_SIZE];

	/* Pairs with the release in fill_ring(). */
	if (vnic->received == smp_load_acquire(&vnic->filled) || skb->len < ETH_HLEN ||
	    skb->len > ETH_FRAME_LEN || skb_copy_bits(skb, 0, d->buffer + HEADROOM, skb->len)) {
		dev->stats.tx_dropped++;
	} else {
		d->length = skb->len;
		dev->stats.tx_packets++;
		dev->stats.tx_bytes += skb->len;
		/* Hands the frame to harvest(). */
		smp_store_release(&vnic->received, vnic->received + 1);
	}

	if (!netdev_xmit_more())
		napi_schedule(&vnic->napi);
	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}

static int vnic_open(struct net_device *dev)
{
	struct vnic *vnic = netdev_priv(dev);

	napi_enable(&vnic->napi);
	local_bh_disable();
	fill_ring(vnic);
	local_bh_enable();
	return 0;
}

static int vnic_stop(struct net_device *dev)
{
	struct vnic *vnic = netdev_priv(dev);

	napi_disable(&vnic->napi);
	for (; vnic->cleaned != vnic->filled; vnic->cleaned++)
		skb_free_frag(vnic->ring[vnic->cleaned % RING_SIZE].buffer);
	vnic->received = vnic->filled;
	return 0;
}

static const struct net_device_ops vnic_ops = {
	.ndo_open = vnic_open,
	.ndo_stop = vnic_stop,
	.ndo_start_xmit = vnic_xmit,
};

static int __init vnic_init(void)
{
	struct vnic *vnic;
	int ret;

	device = alloc_netdev(sizeof(*vnic), "kpmc%d", NET_NAME_ENUM, ether_setup);
	if (!device)
		return -ENOMEM;

	vnic = netdev_priv(device);
	device->netdev_ops = &vnic_ops;
	device->flags |= IFF_NOARP;
	device->priv_flags |= IFF_NO_QUEUE;
	eth_hw_addr_random(device);
	netif_napi_add(device, &vnic->napi, vnic_poll);

	ret = register_netdev(device);
	if (ret)
		free_netdev(device);
	return ret;
}

static void __exit vnic_exit(void)
{
	unregister_netdev(device);
	free_netdev(device);
}

module_init(vnic_init);
module_exit(vnic_exit);
MODULE_DESCRIPTION("kpmc sample: a virtual NIC with a measured receive path");
MODULE_LICENSE("GPL");
