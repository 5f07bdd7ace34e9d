// Written by tools/coefficients.py; edit that script instead.
#pragma once

#include "gpubayes/math/polynomial.h"

namespace gpubayes::detail {

GPUBAYES_TABLE(kExpRemainder, 0.5000000000000001, 0.16666666666666644, 0.04166666666662422,
               0.008333333333356266, 0.0013888888917182962, 0.00019841269784491114,
               2.480152132658889e-05, 2.7557355637671845e-06, 2.762007983898453e-07,
               2.5068142740889438e-08);

// (exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2.
template <class Real>
GPUBAYES_FN Real exp_remainder(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 1.2e-07 before rounding.
    return polynomial(x, {0.4999999955345962, 0.16666577204149835, 0.04166685314007872,
                          0.008363160375877688, 0.001390131609233077});
  } else {
    // Relative error 2.0e-16 before rounding.
    return polynomial(x, GPUBAYES_READ(kExpRemainder));
  }
}

GPUBAYES_TABLE(kLogRemainder, 0.666666666666667, 0.3999999999989772, 0.2857142862674094,
               0.2222221101497802, 0.1818289758133865, 0.15331447427164485, 0.14619771788437472);

// (log((1 + s) / (1 - s)) - 2 s) / s^3 for x = s^2 <= 0.0295.
template <class Real>
GPUBAYES_FN Real log_remainder(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 2.7e-07 before rounding.
    return polynomial(x, {0.6666668521872328, 0.3998871547223012, 0.29582714634530644});
  } else {
    // Relative error 4.6e-16 before rounding.
    return polynomial(x, GPUBAYES_READ(kLogRemainder));
  }
}

GPUBAYES_TABLE(kSineRatio, 6.283185307179586, -41.341702240399634, 81.60524927594437,
               -76.70585970328501, 42.05868489894771, -15.093797358663833, 3.780723604755087);

// sin(2 pi t) / t for x = t^2 <= 1 / 64.
template <class Real>
GPUBAYES_FN Real sine_ratio(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 3.2e-09 before rounding.
    return polynomial(
        x, {6.283185286803399, -41.34166144631098, 81.59235227368805, -75.3935124614602});
  } else {
    // Relative error 3.3e-18 before rounding.
    return polynomial(x, GPUBAYES_READ(kSineRatio));
  }
}

GPUBAYES_TABLE(kCosineRemainder, -19.739208802178716, 64.93939402266824, -85.4568172066431,
               60.24464135251101, -26.426253252596556, 7.903205603328984, -1.6990067514075453);

// (cos(2 pi t) - 1) / t^2 for x = t^2 <= 1 / 64.
template <class Real>
GPUBAYES_FN Real cosine_remainder(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 6.3e-10 before rounding.
    return polynomial(
        x, {-19.739208789680113, 64.93936871602193, -85.44876306250312, 59.42167809434826});
  } else {
    // Relative error 4.0e-19 before rounding.
    return polynomial(x, GPUBAYES_READ(kCosineRemainder));
  }
}

GPUBAYES_TABLE(kNormalTailRatioTop, 0.5, 0.8578450653183448, 0.7271225239902109,
               0.39458918811813815, 0.15059669102353618, 0.04208098699389032, 0.008713546351137918,
               0.00132298506765886, 0.00014165870899880576, 9.744892959892361e-06,
               3.322676548952863e-07);
GPUBAYES_TABLE(kNormalTailRatioBottom, 1.0, 2.513574691439557, 2.9597874867048, 2.159921289684347,
               1.0881816345179598, 0.39862970196276665, 0.10874876996996982, 0.022195041638118213,
               0.003340658601737495, 0.0003559185968226241, 2.4426824226518796e-05,
               8.328714985058602e-07);

// P(Z > x) exp(x^2 / 2) for x >= 0, until x^11 overflows.
template <class Real>
GPUBAYES_FN Real normal_tail_ratio(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 4.2e-08 before rounding.
    return polynomial(x, {0.5000000212226031, 0.47454889613398465, 0.2113108268402151,
                          0.05043508847158756, 0.005659960491475882}) /
           polynomial(x, {1.0, 1.7469849865406495, 1.3164880457837311, 0.5438449566758546,
                          0.12642229816387032, 0.014187416400155207});
  } else {
    // Relative error 9.5e-18 before rounding.
    return polynomial(x, GPUBAYES_READ(kNormalTailRatioTop)) /
           polynomial(x, GPUBAYES_READ(kNormalTailRatioBottom));
  }
}

GPUBAYES_TABLE(kNormalQuantileCentre, 2.338620710026593, 0.3396349587011388, -0.00853289917726862,
               -0.0010475115694846425, 0.00026408204954690153, -1.963285286629382e-05,
               -1.931065039631108e-06, 5.988894893221838e-07, -4.1111729582273544e-08,
               -5.816182349984396e-09, 1.486647315294382e-09, -7.656890067213526e-11,
               -1.8352190165381158e-11, 3.719882702162568e-12, -1.1479188253976946e-13,
               -5.655401594187786e-14, 9.326319431898346e-15, -6.062918571936266e-17,
               -1.8390339830827506e-16, 2.228826673815076e-17, 1.6184578843212464e-18,
               -5.05675250508336e-19, -1.4273289857545464e-21, 4.7744461791678646e-21);

// qnorm(p) / (2 p - 1) for x = w - 3.125, where w = -log(4 p (1 - p)) <= 6.25.
template <class Real>
GPUBAYES_FN Real normal_quantile_centre(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 5.4e-09 before rounding.
    return polynomial(x, {2.338620722211116, 0.33963494717299686, -0.008532982791814287,
                          -0.0010474907305599408, 0.00026417452394334395, -1.964543929026868e-05,
                          -1.968486424017083e-06, 6.028877312922536e-07, -3.424045032104125e-08,
                          -6.559795370121544e-09, 9.021082611519817e-10});
  } else {
    // Relative error 1.9e-17 before rounding.
    return polynomial(x, GPUBAYES_READ(kNormalQuantileCentre));
  }
}

GPUBAYES_TABLE(kNormalQuantileTailTop, 3.279707027107208, 4.795944797564899, 2.8055881219188774,
               0.8898405453954987, 0.17746837897797396, 0.02384325271197826, 0.0020610490004255334,
               9.863373180461187e-05, 2.098583471449566e-06, 1.349102286734618e-08);
GPUBAYES_TABLE(kNormalQuantileTailBottom, 1.0, 0.989152076446448, 0.3985012386680787,
               0.09060783804714738, 0.013481027655069568, 0.0012805098100429364,
               6.577004304778456e-05, 1.4577051740491427e-06, 9.539571665758409e-09);

// -qnorm(p) for x = sqrt(-log(p)) - 2.75 in [0, 25.25].
template <class Real>
GPUBAYES_FN Real normal_quantile_tail(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 1.4e-08 before rounding.
    return polynomial(x, {3.2797070751613466, 3.321306004915115, 1.06820048767739,
                          0.1271209008846545, 0.0043253293776777495}) /
           polynomial(x, {1.0, 0.5395273413794539, 0.08150374020776177, 0.003058328550718227});
  } else {
    // Relative error 3.3e-16 before rounding.
    return polynomial(x, GPUBAYES_READ(kNormalQuantileTailTop)) /
           polynomial(x, GPUBAYES_READ(kNormalQuantileTailBottom));
  }
}

GPUBAYES_TABLE(kArctangentRatioTop, 0.3183098861837907, 0.8703999685345215, 0.8909238441575539,
               0.42282029534723486, 0.09324972225741986, 0.008304846115712593,
               0.0001951537103419631);
GPUBAYES_TABLE(kArctangentRatioBottom, 1.0, 3.067775480166173, 3.6215116304354193,
               2.0648017239534653, 0.5840600865450872, 0.07522074719000219, 0.003421756068983923,
               2.344086716981269e-05);

// atan(t) / (pi t) for x = t^2 <= 1.
template <class Real>
GPUBAYES_FN Real arctangent_ratio(Real x) {
  if constexpr (is_single<Real>) {
    // Relative error 8.7e-10 before rounding.
    return polynomial(x, {0.31830988590089515, 0.3593771457941731, 0.09107735006218677,
                          0.0028312284672608683}) /
           polynomial(x, {1.0, 1.4623498124094458, 0.5735805821279608, 0.05045204365354876});
  } else {
    // Relative error 2.5e-19 before rounding.
    return polynomial(x, GPUBAYES_READ(kArctangentRatioTop)) /
           polynomial(x, GPUBAYES_READ(kArctangentRatioBottom));
  }
}

GPUBAYES_TABLE(kAtanhRemainder, 0.4, 0.2857142857142938, 0.2222222222164773, 0.18181818337200606,
               0.15384594772006663, 0.13334814949908771, 0.11705964012570884, 0.11726005229569303);

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 for x = s^2 <= 0.0295.
template <class Real>
GPUBAYES_FN Real atanh_remainder(Real x) {
  // Relative error 4.6e-18 before rounding.
  return polynomial(x, GPUBAYES_READ(kAtanhRemainder));
}

GPUBAYES_TABLE(kLogGammaRatioTop, 0.5772156649015329, 1.5748150109860908, 1.6071310262372915,
               0.7587362800713472, 0.16546862416064173, 0.014369469808251475,
               0.0003163895537984379);
GPUBAYES_TABLE(kLogGammaRatioBottom, 1.0, 3.153182580065903, 3.8547448356510507, 2.3026950414502076,
               0.696251659282218, 0.09968666198624214, 0.005542849782096512, 6.888078683181318e-05);

// log(Gamma(1 + x)) / (x (x - 1)) for x in [0, 1].
template <class Real>
GPUBAYES_FN Real log_gamma_ratio(Real x) {
  // Relative error 2.5e-19 before rounding.
  return polynomial(x, GPUBAYES_READ(kLogGammaRatioTop)) /
         polynomial(x, GPUBAYES_READ(kLogGammaRatioBottom));
}

GPUBAYES_TABLE(kStirlingRatioTop, 0.08333333333333334, 0.4395178034753149, 1.2855935689523057,
               2.145540534521127, 2.2051870064747363, 1.2774977830658907, 0.3583561097786655,
               0.019606138704800588, -3.307492005461929e-05);
GPUBAYES_TABLE(kStirlingRatioBottom, 1.0, 5.2742136417038505, 15.460456160748793, 25.92229353645573,
               26.968068778566916, 16.143819840143955, 5.059100983298804, 0.564277129414393,
               0.011147666678700818);

// a times the error of Stirling's formula for log(a!), for x = 1 / a <= 1.
template <class Real>
GPUBAYES_FN Real stirling_ratio(Real x) {
  // Relative error 6.9e-17 before rounding.
  return polynomial(x, GPUBAYES_READ(kStirlingRatioTop)) /
         polynomial(x, GPUBAYES_READ(kStirlingRatioBottom));
}

}  // namespace gpubayes::detail
