# yaml-language-server: $schema=workflow/schemas/config.schema.json
# The study of Xu et al. 2003. Another config names only the keys that differ from these.
# docs/reference.md lists every key.

study: reuters  # results go to results/<study>/
corpus: reuters21578  # or scipy-docs, or the path of a table

topics: [earn, acq, money-fx, grain, crude]  # each against the rest; with none, all classes at once
m_values: [4, 10]  # documents labelled per round
strategies: [random, uncertainty, representative, hybrid]  # see docs/methods.md
features: [tfidf]  # also lsa, embeddings, combined
classifiers: [svm]  # also logistic
# classes: labels  # with no topics: the names of the classes are known up front; or a file of them

trials: 30  # each with its own random pool and test set
rounds: 11  # after round 0, the starting documents
pool_size: 1000  # documents that a strategy may pick from
test_size: 2000  # documents that score every round
seed: 0  # every random choice derives from it

# What the paper leaves open. The target `sensitivity` changes these one at a time, `multiverse` together.
C: 10  # the SVM's penalty for a margin violation
bias: true  # false puts the hyperplane through the origin
class_weight: none  # or balanced, so that every class has the same total weight
unit_length: true  # scale every TF-IDF vector to length 1
term_frequency: raw  # or sublinear, 1 + log(count)
stop_words: english  # function words; or scikit-learn, or none
stemmer: porter  # or lancaster, none, or a language such as german
kmeans: spherical  # by inner product; or euclidean
kmeans_start: random  # or k-means++
hybrid_threshold: 0.5  # switch when a fall of the in-margin count is this share of the largest
repeated_texts: keep  # or remove all but one copy

# Below 1, `representative` clusters only this share of the margin, which is not the paper's method.
margin_fraction: 1
