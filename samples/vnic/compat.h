/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the sample build on older kernels. Its Kbuild includes this, and sets the macros. */
#include <linux/netdevice.h>

#ifndef HAVE_NAPI_BUILD_SKB
#define napi_build_skb build_skb
#endif

#ifdef NAPI_ADD_TAKES_WEIGHT
#define netif_napi_add(dev, napi, poll) netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT)
#endif
