"""Figures from Table 2 of Belanche and Hernández, "Similarity networks for heterogeneous data", ESANN 2012."""

SNN, NETWORK, SVM = "SNN", "RBF network", "RBF SVM"

# Each set's folder, and its name in print.
TITLES = {
    "horse_colic": "Horse colic",
    "credit_approval": "Credit approval",
    "voting": "Voting",
    "servo": "Servo",
    "musk1": "Musk1",
    "mutagenesis": "Mutagenesis",
    "domain1": "Domain 1",
    "domain2": "Domain 2",
    "domain3": "Domain 3",
}

# By set, measure and method. An error is a percentage.
TABLE_2 = {
    "horse_colic": {"error": {SNN: 16.74, NETWORK: 20.06, SVM: 19.94}, "MSE": {SNN: 0.128, NETWORK: 0.153}},
    "credit_approval": {"error": {SNN: 14.09, NETWORK: 14.81, SVM: 16.06}, "MSE": {SNN: 0.110, NETWORK: 0.116}},
    "voting": {"error": {SNN: 4.60, NETWORK: 4.64, SVM: 6.53}, "MSE": {SNN: 0.039, NETWORK: 0.064}},
    "servo": {"MSE": {SNN: 0.933, NETWORK: 0.997, SVM: 2.230}},
}

# Two methods differ at the 5 % level if their combined F, of 10 and 5 degrees of freedom, is over this.
CRITICAL_F = 4.74
