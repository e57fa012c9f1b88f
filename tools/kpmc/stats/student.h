/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_STUDENT_H
#define KPMC_STUDENT_H

double student_p(double t, double df);
double student_critical(double p, double df);

#endif
